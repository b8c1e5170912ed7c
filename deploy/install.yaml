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
# docs/operations.md gives the reason for each. They do not follow the settings, since during a rollout the replicas of
# the old settings still need theirs.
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
  - reports.openreports.io
  verbs: [get, list, watch]
- apiGroups: [openreports.io]
  resources: [reports]
  resourceNames: [admitd]
  verbs: [list, watch, create, patch, delete]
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: admitd-registration
  labels:
    app.kubernetes.io/name: admitd
spec:
  failurePolicy: Fail
  matchConditions:
  - name: by-admitd
    # kustomize can move the account to another namespace, where it is known by its name and its right to the registration.
    expression: >-
      request.userInfo.username == "system:serviceaccount:admitd-system:admitd"
      || request.userInfo.username.matches("^system:serviceaccount:[^:]+:admitd$")
      && authorizer.group("admissionregistration.k8s.io").resource("validatingwebhookconfigurations").name("admitd").check("patch").allowed()
  variables:
  - name: new
    expression: dyn(object)
  - name: old
    expression: dyn(oldObject)
  - name: secretPath
    expression: '(request.kind.kind.startsWith("Mutating") ? "/mutate" : "/validate") + "/admitd-[0-9a-f]{32}$"'
  - name: hooks
    expression: variables.new.?webhooks.orValue([])
  - name: oldHooks
    expression: variables.old.?webhooks.orValue([])
  - name: annotations
    expression: variables.new.metadata.?annotations.orValue({})
  - name: oldAnnotations
    expression: variables.old.metadata.?annotations.orValue({})
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - operations: [UPDATE]
      apiGroups: [admissionregistration.k8s.io]
      apiVersions: ["*"]
      resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
      scope: "*"
  validations:
  - message: admitd may change no metadata of its registration but the annotation admitd/next-secret
    reason: Forbidden
    expression: >-
      variables.new.metadata.all(key, key in ["annotations","generation","managedFields","resourceVersion"] || key in variables.old.metadata && variables.new.metadata[key] == variables.old.metadata[key])
      && variables.old.metadata.all(key, key in ["annotations","generation","managedFields","resourceVersion"] || key in variables.new.metadata)
      && variables.annotations.all(key, key in ["admitd/next-secret"] || key in variables.oldAnnotations && variables.annotations[key] == variables.oldAnnotations[key])
      && variables.oldAnnotations.all(key, key in ["admitd/next-secret"] || key in variables.annotations)
  - message: admitd may not add, remove or reorder hooks
    reason: Forbidden
    expression: variables.hooks.map(hook, hook.name) == variables.oldHooks.map(hook, hook.name)
  - message: admitd may change nothing in a hook but the path and caBundle
    reason: Forbidden
    expression: >-
      variables.hooks.all(hook, variables.oldHooks.all(old, old.name != hook.name ||
      hook.all(key, key in ["clientConfig"] || key in old && hook[key] == old[key])
      && old.all(key, key in ["clientConfig"] || key in hook)
      && hook.clientConfig.all(key, key in ["service","url","caBundle"] || key in old.clientConfig && hook.clientConfig[key] == old.clientConfig[key])
      && old.clientConfig.all(key, key in ["service","url","caBundle"] || key in hook.clientConfig)
      && hook.clientConfig.?service.orValue({}).all(key, key in ["path"] || key in old.clientConfig.?service.orValue({}) && hook.clientConfig.?service.orValue({})[key] == old.clientConfig.?service.orValue({})[key])
      && old.clientConfig.?service.orValue({}).all(key, key in ["path"] || key in hook.clientConfig.?service.orValue({}))))
  - message: admitd may only put a secret in a path that is absent or holds one
    reason: Forbidden
    # Each pair is a hook's new and old address: a path, or a URL that ends in one.
    expression: >-
      variables.hooks.all(hook, variables.oldHooks.all(old, old.name != hook.name || [
      [hook.clientConfig.?service.?path.orValue(""), old.clientConfig.?service.?path.orValue("")],
      [hook.clientConfig.?url.orValue(""), old.clientConfig.?url.orValue("")]
      ].all(pair, pair[0] == pair[1]
      || pair[0].matches("^(https://[^/]+)?" + variables.secretPath)
      && pair[1].matches("^(https://[^/]+)?($|" + variables.secretPath + ")")
      && pair[0].find("^https://[^/]+") == pair[1].find("^https://[^/]+"))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: admitd-objects
  labels:
    app.kubernetes.io/name: admitd
spec:
  failurePolicy: Fail
  matchConditions:
  - name: by-admitd
    # kustomize can move the account to another namespace, where it is known by its name and its right to the registration.
    expression: >-
      request.userInfo.username == "system:serviceaccount:admitd-system:admitd"
      || request.userInfo.username.matches("^system:serviceaccount:[^:]+:admitd$")
      && authorizer.group("admissionregistration.k8s.io").resource("validatingwebhookconfigurations").name("admitd").check("patch").allowed()
  variables:
  - name: new
    expression: dyn(object)
  - name: old
    expression: dyn(oldObject)
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - operations: [UPDATE]
      apiGroups: [codeco.he-codeco.eu, workload.katalyst.kubewharf.io]
      apiVersions: ["*"]
      resources: [codecoapps, codecoapps/status, serviceprofiledescriptors]
      scope: "*"
  # Labels and annotations are left open, since other webhooks' changes to a repair count as admitd's.
  validations:
  - message: admitd may not change spec
    reason: Forbidden
    expression: variables.new.?spec == variables.old.?spec
  - message: admitd may not change metadata.finalizers
    reason: Forbidden
    expression: variables.new.metadata.?finalizers == variables.old.metadata.?finalizers
  - message: admitd may not change metadata.ownerReferences
    reason: Forbidden
    expression: variables.new.metadata.?ownerReferences == variables.old.metadata.?ownerReferences
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: admitd-crd
  labels:
    app.kubernetes.io/name: admitd
spec:
  failurePolicy: Fail
  matchConditions:
  - name: by-admitd
    # kustomize can move the account to another namespace, where it is known by its name and its right to the registration.
    expression: >-
      request.userInfo.username == "system:serviceaccount:admitd-system:admitd"
      || request.userInfo.username.matches("^system:serviceaccount:[^:]+:admitd$")
      && authorizer.group("admissionregistration.k8s.io").resource("validatingwebhookconfigurations").name("admitd").check("patch").allowed()
  variables:
  - name: new
    expression: dyn(object)
  - name: old
    expression: dyn(oldObject)
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - operations: [UPDATE]
      apiGroups: [apiextensions.k8s.io]
      apiVersions: ["*"]
      resources: [customresourcedefinitions]
      scope: "*"
  validations:
  - message: admitd may change nothing in a CRD but the schema of a version
    reason: Forbidden
    expression: >-
      variables.new.metadata.all(key, key in ["generation","managedFields","resourceVersion"] || key in variables.old.metadata && variables.new.metadata[key] == variables.old.metadata[key])
      && variables.old.metadata.all(key, key in ["generation","managedFields","resourceVersion"] || key in variables.new.metadata)
      && variables.new.spec.all(key, key in ["versions"] || key in variables.old.spec && variables.new.spec[key] == variables.old.spec[key])
      && variables.old.spec.all(key, key in ["versions"] || key in variables.new.spec)
      && variables.new.spec.versions.map(version, version.name) == variables.old.spec.versions.map(version, version.name)
  - message: admitd may only add avgServiceFailure to a schema
    reason: Forbidden
    # Down the path to that field, all that lies beside it is equal.
    expression: >-
      variables.new.spec.versions.all(version, variables.old.spec.versions.all(before, before.name != version.name || version == before ||
      [[version, before]].all(pair,
      pair[0].all(key, key in ["schema"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["schema"] || key in pair[0])
      && [[pair[0].schema, pair[1].schema]].all(pair,
      pair[0].all(key, key in ["openAPIV3Schema"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["openAPIV3Schema"] || key in pair[0])
      && [[pair[0].openAPIV3Schema, pair[1].openAPIV3Schema]].all(pair,
      pair[0].all(key, key in ["properties"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["properties"] || key in pair[0])
      && [[pair[0].properties, pair[1].properties]].all(pair,
      pair[0].all(key, key in ["status"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["status"] || key in pair[0])
      && [[pair[0].status, pair[1].status]].all(pair,
      pair[0].all(key, key in ["properties"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["properties"] || key in pair[0])
      && [[pair[0].properties, pair[1].properties]].all(pair,
      pair[0].all(key, key in ["appMetrics"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["appMetrics"] || key in pair[0])
      && [[pair[0].appMetrics, pair[1].appMetrics]].all(pair,
      pair[0].all(key, key in ["properties"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["properties"] || key in pair[0])
      && [[pair[0].properties, pair[1].properties]].all(pair,
      pair[0].all(key, key in ["serviceMetrics"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["serviceMetrics"] || key in pair[0])
      && [[pair[0].serviceMetrics, pair[1].serviceMetrics]].all(pair,
      pair[0].all(key, key in ["items"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["items"] || key in pair[0])
      && [[pair[0].items, pair[1].items]].all(pair,
      pair[0].all(key, key in ["properties"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["properties"] || key in pair[0])
      && [[pair[0].properties, pair[1].properties]].all(pair,
      pair[0].all(key, key in ["avgServiceFailure"] || key in pair[1] && pair[0][key] == pair[1][key]) && pair[1].all(key, key in ["avgServiceFailure"] || key in pair[0])
      && !has(pair[1].avgServiceFailure) && pair[0].avgServiceFailure == {"type": "string"}
      )))))))))))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: admitd-registration
  labels:
    app.kubernetes.io/name: admitd
spec:
  policyName: admitd-registration
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: admitd-objects
  labels:
    app.kubernetes.io/name: admitd
spec:
  policyName: admitd-objects
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: admitd-crd
  labels:
    app.kubernetes.io/name: admitd
spec:
  policyName: admitd-crd
  validationActions: [Deny]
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
        seccompProfile:
          type: RuntimeDefault
      # Not by zone too: the scheduler would then not spread over nodes that have none.
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector: {"matchLabels":{"app.kubernetes.io/name":"admitd"}}
        matchLabelKeys: [pod-template-hash]
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: topology.kubernetes.io/zone
              labelSelector: {"matchLabels":{"app.kubernetes.io/name":"admitd"}}
      containers:
      - name: admitd
        image: "admitd:0.2.0"
        imagePullPolicy: IfNotPresent
        args:
        - serve
        - --listen=:8443
        - --ops-listen=:8080
        - --namespace=$(POD_NAMESPACE)
        - --log-level=info
        - --config=/etc/admitd/config/config.yaml
        # An image too old to serve the secret paths stops at this flag, and so replaces no replica that works.
        - --secret-lifetime=10m
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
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
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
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
# Labels, annotations and finalizers, which must stay writable with admitd down. It has no condition of its own,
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
  - expression: oldObject == null || object.?spec.orValue({}) != oldObject.?spec.orValue({})
    name: spec-is-new-or-changed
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
      port: 443
  rules:
  - operations: [UPDATE]
    apiGroups: [codeco.he-codeco.eu]
    apiVersions: [v1alpha1]
    resources: [codecoapps/status]
    scope: Namespaced
# With warnOnly, only a write that could lose a measured value fails closed. Without it, this hook has no rules, and is
# there so that it has its path and CA by the time that it is needed.
- name: codecoapp-measured.admitd.internal
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  reinvocationPolicy: IfNeeded
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: admitd
      namespace: "admitd-system"
      port: 443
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
# Called only if the hook above has failed open, and the write would erase stored values.
- name: codecoapp-crd-field.admitd.internal
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: admitd
      namespace: "admitd-system"
      port: 443
  rules:
  - operations: [CREATE, UPDATE]
    apiGroups: [apiextensions.k8s.io]
    apiVersions: [v1]
    resources: [customresourcedefinitions]
    scope: Cluster
  matchConditions:
  - name: drops-the-field
    expression: >-
      object.metadata.name == "codecoapps.codeco.he-codeco.eu" && oldObject != null
      && oldObject.spec.versions.exists(version,
      version.?schema.?openAPIV3Schema.?properties.?status.?properties.?appMetrics.?properties.?serviceMetrics.?items.?properties.?avgServiceFailure.hasValue())
      && object.spec.versions.exists(version,
      version.?schema.?openAPIV3Schema.?properties.?status.?properties.?appMetrics.?properties.?serviceMetrics.?items.?properties.optMap(declared, !has(declared.avgServiceFailure)).orValue(false))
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
  - expression: oldObject == null || object.?spec.orValue({}) != oldObject.?spec.orValue({})
    name: spec-is-new-or-changed
- name: spd-status.admitd.internal
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: admitd
      namespace: "admitd-system"
      port: 443
  rules:
  - operations: [UPDATE]
    apiGroups: [workload.katalyst.kubewharf.io]
    apiVersions: [v1alpha1]
    resources: [serviceprofiledescriptors/status]
    scope: Namespaced
