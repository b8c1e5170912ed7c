{{- $features := include "admitd.features" . | fromYaml -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "admitd.namespacedMetadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "admitd.metadata" . | nindent 2 }}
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
{{- /* These go with their hook, after which no replica is asked about a Pod. */}}
{{- if $features.pods }}
{{- range $features.workloads }}
- apiGroups: [{{ splitList "/" .apiVersion | initial | join "" | quote }}]
  resources: [{{ .resource }}]
  verbs: [get, list]
{{- end }}
{{- end }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [admitd]
  verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "admitd.namespacedMetadata" . | nindent 2 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [admitd-tls]
  verbs: [get, list, watch, create, patch]
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  {{- include (eq . "Role" | ternary "admitd.namespacedMetadata" "admitd.metadata") $ | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ . }}
  name: admitd
subjects:
- kind: ServiceAccount
  name: admitd
  namespace: {{ $.Release.Namespace | quote }}
{{- end }}
