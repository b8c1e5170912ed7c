{{- define "admitd.selector" -}}
app.kubernetes.io/name: admitd
{{- end }}

{{/* Takes the root and further labels. None can replace the selector's. */}}
{{- define "admitd.labels" -}}
{{ merge (include "admitd.selector" . | fromYaml) (last .) (first .).Values.commonLabels | toYaml }}
{{- end }}

{{- define "admitd.metadata" -}}
name: admitd
labels:
  {{- include "admitd.labels" (list . dict) | nindent 2 }}
{{- end }}

{{- define "admitd.namespacedMetadata" -}}
{{ include "admitd.metadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* The settings that shape the registration, with admitd's own defaults. */}}
{{- define "admitd.features" -}}
{{- $config := .Values.config }}
{{- $defaults := .Files.Get "config-defaults.json" | fromJson }}
{{- $writes := not (dig "warnOnly" $defaults.warnOnly $config) }}
writes: {{ $writes }}
crdHook: {{ dig "codecoApp" "crdHook" $defaults.codecoApp.crdHook $config }}
avgServiceFailure: {{ dig "codecoApp" "avgServiceFailure" $defaults.codecoApp.avgServiceFailure $config | toJson }}
pods: {{ and $writes (dig "pods" "enabled" $defaults.pods.enabled $config) }}
workloads: {{ dig "pods" "workloads" $defaults.pods.workloads $config | toJson }}
ido: {{ dig "ido" "enabled" $defaults.ido.enabled $config }}
{{- end }}

{{- define "admitd.webhookMetadata" -}}
{{ include "admitd.metadata" . }}
{{- with .Values.webhook.annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What all hooks share. admitd writes the path and caBundle, so no upgrade takes them away. */}}
{{- define "admitd.client" -}}
admissionReviewVersions: [v1]
clientConfig:
  service:
    name: admitd
    namespace: {{ .Release.Namespace | quote }}
    port: 443
{{- end }}

{{/* Takes the root and further namespaces to leave out. Exempt ones stay writable with admitd down. */}}
{{- define "admitd.namespaceSelector" -}}
{{- $values := (first .).Values }}
{{- $selector := deepCopy $values.webhook.namespaceSelector }}
{{- with concat (dig "exemptNamespaces" list $values.config) (rest .) | uniq }}
{{- $exclusion := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" . }}
{{- $_ := set $selector "matchExpressions" (append (default list $selector.matchExpressions) $exclusion) }}
{{- end }}
{{- with $selector }}
  namespaceSelector:
    {{- toYaml . | nindent 4 }}
{{- end }}
{{- end }}

{{/* Which objects a hook is called for. Takes the root and the hook's own match conditions. */}}
{{- define "admitd.selectors" -}}
{{- $webhook := (first .).Values.webhook }}
{{- include "admitd.namespaceSelector" (list (first .)) }}
{{- with $webhook.objectSelector }}
  objectSelector:
    {{- toYaml . | nindent 4 }}
{{- end }}
{{- with concat (rest .) $webhook.matchConditions }}
  matchConditions:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Takes the operations, the group and the resources. */}}
{{- define "admitd.rule" -}}
- operations: [{{ index . 0 }}]
    apiGroups: [{{ index . 1 }}]
    apiVersions: [v1alpha1]
    resources: [{{ index . 2 }}]
    scope: Namespaced
{{- end }}

{{/* CEL: whether the stored status has a value that the default would not restore. Takes that default. */}}
{{- define "admitd.holdsMeasuredValue" -}}
oldObject.?status.?appMetrics.?serviceMetrics.orValue([]).exists(entry, has(entry.avgServiceFailure) && entry.avgServiceFailure != {{ toJson . }})
{{- end }}

{{/* CEL: the optional properties of a serviceMetrics entry in the CRD's `version`. */}}
{{- define "admitd.entryProperties" -}}
version.?schema.?openAPIV3Schema.?properties.?status.?properties.?appMetrics.?properties.?serviceMetrics.?items.?properties
{{- end }}

{{- define "admitd.crdWrites" -}}
- operations: [CREATE, UPDATE]
    apiGroups: [apiextensions.k8s.io]
    apiVersions: [v1]
    resources: [customresourcedefinitions]
    scope: Cluster
{{- end }}
