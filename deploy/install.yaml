# Generated from deploy/chart by `cargo xtask generate`.
apiVersion: v1
kind: Namespace
metadata:
  name: "admitd-system"
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
# docs/operations.md gives the reason for each.
rules:
- apiGroups: [codeco.he-codeco.eu]
  resources: [codecoapps]
  verbs: [get, list, watch, patch]
- apiGroups: [workload.katalyst.kubewharf.io]
  resources: [serviceprofiledescriptors]
  verbs: [get, list, watch, patch]
- apiGroups: [codeco.he-codeco.eu]
  resources: [codecoapps/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [ido.intel.com]
  resources: [intents]
  verbs: [list, watch]
- apiGroups: [ido.intel.com]
  resources: [kpiprofiles]
  verbs: [get, list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - codecoapps.codeco.he-codeco.eu
  - serviceprofiledescriptors.workload.katalyst.kubewharf.io
  - intents.ido.intel.com
  - kpiprofiles.ido.intel.com
  verbs: [get, list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [codecoapps.codeco.he-codeco.eu]
  verbs: [patch]
- apiGroups: [apps]
  resources: [deployments, statefulsets, daemonsets, replicasets]
  verbs: [get]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [admitd]
  verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admitd
subjects:
- kind: ServiceAccount
  name: admitd
  namespace: "admitd-system"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
  namespace: "admitd-system"
data:
  config.yaml: |
    {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
  namespace: "admitd-system"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: admitd
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 20
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing:
        queues: 16
        handSize: 8
        queueLengthLimit: 200
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
  namespace: "admitd-system"
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [admitd-tls]
  verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
  namespace: "admitd-system"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: admitd
subjects:
- kind: ServiceAccount
  name: admitd
  namespace: "admitd-system"
---
apiVersion: v1
kind: Service
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
  namespace: "admitd-system"
spec:
  selector:
    app.kubernetes.io/name: admitd
  ports:
  - name: https
    port: 443
    targetPort: https
  - name: ops
    port: 8080
    targetPort: ops
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
  namespace: "admitd-system"
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
spec:
  matchingPrecedence: 90
  priorityLevelConfiguration:
    name: admitd
  distinguisherMethod:
    type: ByNamespace
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: admitd
        namespace: "admitd-system"
    resourceRules:
    - verbs: ["*"]
      apiGroups: ["*"]
      resources: ["*"]
      namespaces: ["*"]
      clusterScope: true
    nonResourceRules:
    - verbs: [get]
      nonResourceURLs: [/apis]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
  namespace: "admitd-system"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: admitd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: admitd
      annotations:
        # The file is read at start, so a change must replace the Pods.
        checksum/config: "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
    spec:
      serviceAccountName: admitd
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: admitd
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: admitd
      containers:
      - name: admitd
        image: "admitd:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - serve
        - --listen=:8443
        - --ops-listen=:8080
        - --namespace=admitd-system
        - --config=/etc/admitd/config/config.yaml
        ports:
        - name: https
          containerPort: 8443
        - name: ops
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /readyz
            port: ops
          periodSeconds: 2
          timeoutSeconds: 2
        livenessProbe:
          httpGet:
            path: /healthz
            port: ops
          periodSeconds: 10
          timeoutSeconds: 5
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 10m
            memory: 48Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: config
          mountPath: /etc/admitd/config
          readOnly: true
      volumes:
      - name: config
        configMap:
          name: admitd
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
webhooks:
# Labels, annotations and finalizers, which must stay writable with admitd down. It has no condition,
# so that it is called again when a later webhook changes the spec.
- name: updates.admitd.internal
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  reinvocationPolicy: IfNeeded
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: admitd
      namespace: "admitd-system"
      path: /mutate
      port: 443
  rules:
  - operations: [UPDATE]
    apiGroups: [codeco.he-codeco.eu]
    apiVersions: [v1alpha1]
    resources: [codecoapps]
    scope: Namespaced
  - operations: [UPDATE]
    apiGroups: [workload.katalyst.kubewharf.io]
    apiVersions: [v1alpha1]
    resources: [serviceprofiledescriptors]
    scope: Namespaced
- name: defaults.admitd.internal
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  reinvocationPolicy: IfNeeded
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: admitd
      namespace: "admitd-system"
      path: /mutate
      port: 443
  rules:
  - operations: [CREATE, UPDATE]
    apiGroups: [codeco.he-codeco.eu]
    apiVersions: [v1alpha1]
    resources: [codecoapps]
    scope: Namespaced
  - operations: [CREATE, UPDATE]
    apiGroups: [workload.katalyst.kubewharf.io]
    apiVersions: [v1alpha1]
    resources: [serviceprofiledescriptors]
    scope: Namespaced
  matchConditions:
  - name: spec-is-new-or-changed
    expression: oldObject == null || object.?spec.orValue({}) != oldObject.?spec.orValue({})
- name: codecoapp-status.admitd.internal
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  reinvocationPolicy: IfNeeded
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: admitd
      namespace: "admitd-system"
      path: /mutate
      port: 443
  rules:
  - operations: [UPDATE]
    apiGroups: [codeco.he-codeco.eu]
    apiVersions: [v1alpha1]
    resources: [codecoapps/status]
    scope: Namespaced
- name: codecoapp-crd.admitd.internal
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  reinvocationPolicy: IfNeeded
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: admitd
      namespace: "admitd-system"
      path: /mutate
      port: 443
  rules:
  - operations: [CREATE, UPDATE]
    apiGroups: [apiextensions.k8s.io]
    apiVersions: [v1]
    resources: [customresourcedefinitions]
    scope: Cluster
  matchConditions:
  - name: only-the-codecoapp-crd
    expression: object.metadata.name == "codecoapps.codeco.he-codeco.eu"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: admitd
  labels:
    app.kubernetes.io/name: admitd
webhooks:
- name: rules.admitd.internal
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: admitd
      namespace: "admitd-system"
      path: /validate
      port: 443
  rules:
  - operations: [CREATE, UPDATE]
    apiGroups: [codeco.he-codeco.eu]
    apiVersions: [v1alpha1]
    resources: [codecoapps]
    scope: Namespaced
  - operations: [CREATE, UPDATE]
    apiGroups: [workload.katalyst.kubewharf.io]
    apiVersions: [v1alpha1]
    resources: [serviceprofiledescriptors]
    scope: Namespaced
  - operations: [CREATE, UPDATE]
    apiGroups: [ido.intel.com]
    apiVersions: [v1alpha1]
    resources: [intents, kpiprofiles]
    scope: Namespaced
  matchConditions:
  - name: spec-is-new-or-changed
    expression: oldObject == null || object.?spec.orValue({}) != oldObject.?spec.orValue({})
- name: spd-status.admitd.internal
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: admitd
      namespace: "admitd-system"
      path: /validate
      port: 443
  rules:
  - operations: [UPDATE]
    apiGroups: [workload.katalyst.kubewharf.io]
    apiVersions: [v1alpha1]
    resources: [serviceprofiledescriptors/status]
    scope: Namespaced
