{{- $features := include "admitd.features" . | fromYaml }}
{{- $selfManaged := eq .Values.tls.mode "self-managed" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "admitd.namespacedMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "admitd.metadata" . | nindent 2 }}
# docs/operations.md gives the reason for each.
rules:
- apiGroups: [codeco.he-codeco.eu]
  resources: [codecoapps]
  verbs: [get, list, watch{{ if $features.repair }}, patch{{ end }}]
- apiGroups: [workload.katalyst.kubewharf.io]
  resources: [serviceprofiledescriptors]
  verbs: [get, list, watch{{ if $features.repair }}, patch{{ end }}]
{{- if $features.repair }}
- apiGroups: [codeco.he-codeco.eu]
  resources: [codecoapps/status]
  verbs: [patch]
{{- end }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
{{- if $features.ido }}
- apiGroups: [ido.intel.com]
  resources: [intents]
  verbs: [list, watch]
- apiGroups: [ido.intel.com]
  resources: [kpiprofiles]
  verbs: [get, list, watch]
{{- end }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - codecoapps.codeco.he-codeco.eu
  - serviceprofiledescriptors.workload.katalyst.kubewharf.io
  {{- if $features.ido }}
  - intents.ido.intel.com
  - kpiprofiles.ido.intel.com
  {{- end }}
  {{- if $features.reports }}
  - reports.openreports.io
  {{- end }}
  verbs: [get, list, watch]
{{- if $features.reports }}
- apiGroups: [openreports.io]
  resources: [reports]
  resourceNames: [admitd]
  verbs: [list, watch, create, patch, delete]
{{- end }}
{{- if and $features.writes $features.crdHook }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [codecoapps.codeco.he-codeco.eu]
  verbs: [patch]
{{- end }}
- apiGroups: [apps]
  resources: [deployments, statefulsets, daemonsets, replicasets]
  verbs: [get]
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
{{- $kinds := list "ClusterRole" }}
{{- if or $selfManaged $features.claims }}
{{- $kinds = append $kinds "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "admitd.namespacedMetadata" . | nindent 2 }}
rules:
{{- if $features.claims }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, delete]
{{- end }}
{{- if $selfManaged }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [admitd-tls]
  verbs: [get, list, watch, create, patch]
{{- end }}
{{- end }}
{{- range $kinds }}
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
