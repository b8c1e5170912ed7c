# Valid alone, but examples/spd.yaml already has this target.
apiVersion: workload.katalyst.kubewharf.io/v1alpha1
kind: ServiceProfileDescriptor
metadata:
  name: web-tuned
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
