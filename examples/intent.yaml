apiVersion: ido.intel.com/v1alpha1
kind: KPIProfile
metadata:
  name: checkout-latency
spec:
  type: latency
  query: histogram_quantile(0.95, sum by (le) (rate(checkout_seconds_bucket[1m])))
  props:
    endpoint: http://prometheus.monitoring:9090/api/v1/query
---
apiVersion: ido.intel.com/v1alpha1
kind: Intent
metadata:
  name: web
spec:
  targetRef: {kind: Deployment, name: default/web}
  objectives:
    - {name: fast-checkout, value: 0.3, measuredBy: default/checkout-latency}
