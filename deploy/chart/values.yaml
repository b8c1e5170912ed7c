# A release's chart names its published image. From a clone, build one (docs/operations.md).
image:
  repository: admitd
  # The chart's appVersion if empty.
  tag: ""
  # Such as sha256:…, which then counts in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# With 1, writes are refused whenever its node is drained or fails.
replicas: 2

# For a control plane that cannot reach Pods' addresses. The namespace must allow it, and each replica needs its own node.
hostNetwork: false
# Of the Pods. The Service keeps 443 and 8080.
ports:
  https: 8443
  ops: 8080

# error, warn or info.
logLevel: info
# Further flags of admitd serve (docs/cli.md), and environment variables.
extraArgs: []
extraEnv: []

# No user id is fixed, so that OpenShift can choose one. The image's own is 65532.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

serviceAccount:
  annotations: {}

# Measured in docs/performance.md. The limit covers a flood of the largest reviews.
resources:
  requests:
    cpu: 10m
    memory: 48Mi
  limits:
    memory: 256Mi

# admitd's configuration file (docs/configuration.md). The registration follows it.
config: {}

webhook:
  # For new or changed specs and CodecoApp statuses. With Ignore, no promise holds while admitd is down.
  failurePolicy: Fail
  timeoutSeconds: 10
  namespaceSelector: {}
  objectSelector: {}
  # Further conditions for the hooks of the four kinds, such as one that lets a restore's user pass. Repair does not
  # evaluate them, so choose objects with the selectors, and never leave out admitd's own account.
  matchConditions: []
  # On both webhook configurations.
  annotations: {}

tls:
  # self-managed, cert-manager or secret (certs/README.md).
  mode: self-managed
  # Further DNS names or IP addresses, such as the one by which Karmada reaches admitd.
  extraNames: []
  # For cert-manager. If empty, the chart creates a CA and its Issuer.
  issuerRef: {}
  # For secret: a kubernetes.io/tls Secret, and its CA in PEM.
  secretName: ""
  caBundle: ""
  # A CA in PEM. If set, the API server must present a client certificate from it.
  clientCA: ""

# Renders the Namespace too, for installs without Helm.
createNamespace: false

podDisruptionBudget:
  enabled: true

# Keeps API server seats free for admitd's own calls, which the writes that hold the others wait for.
flowSchema:
  enabled: true

# ValidatingAdmissionPolicies that limit admitd's account to admitd's work (docs/operations.md).
confinement:
  enabled: true

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may send reviews. Anyone if empty, which is safe, since strangers get no verdict. The API
  # server's calls often arrive from a node's, a gateway's or a proxy's address, and a list without that locks it out.
  reviewsFrom: []
  # Those that may read metrics. Anyone if empty.
  metricsFrom: []

serviceMonitor:
  enabled: false
  labels: {}

prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap with a Grafana dashboard, and the labels by which Grafana's sidecar finds it.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

priorityClassName: ""
nodeSelector: {}
tolerations: []
# If empty, replicas prefer different zones.
affinity: {}
# If empty, they prefer different nodes.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
# On every object but the Namespace.
commonLabels: {}
