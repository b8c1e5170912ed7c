{{- $features := include "admitd.features" . | fromYaml }}
{{- $policy := ternary .Values.webhook.failurePolicy "Ignore" $features.writes }}
{{- $specChanges := dict "name" "spec-is-new-or-changed" "expression" "oldObject == null || object.?spec.orValue({}) != oldObject.?spec.orValue({})" }}
{{- $codeco := "codeco.he-codeco.eu" }}
{{- $katalyst := "workload.katalyst.kubewharf.io" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "admitd.webhookMetadata" . | nindent 2 }}
webhooks:
# Labels, annotations and finalizers, which must stay writable with admitd down. It has no condition of its own,
# so that it is called again when a later webhook changes the spec.
- name: updates.admitd.internal
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  reinvocationPolicy: IfNeeded
  {{- include "admitd.client" . | nindent 2 }}
  rules:
  {{ include "admitd.rule" (list "UPDATE" $codeco "codecoapps") }}
  {{ include "admitd.rule" (list "UPDATE" $katalyst "serviceprofiledescriptors") }}
  {{- include "admitd.selectors" (list .) }}
- name: defaults.admitd.internal
  failurePolicy: {{ $policy }}
  timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
  sideEffects: None
  reinvocationPolicy: IfNeeded
  {{- include "admitd.client" . | nindent 2 }}
  rules:
  {{ include "admitd.rule" (list "CREATE, UPDATE" $codeco "codecoapps") }}
  {{ include "admitd.rule" (list "CREATE, UPDATE" $katalyst "serviceprofiledescriptors") }}
  {{- include "admitd.selectors" (list . $specChanges) }}
- name: codecoapp-status.admitd.internal
  failurePolicy: {{ $policy }}
  timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
  sideEffects: None
  reinvocationPolicy: IfNeeded
  {{- include "admitd.client" . | nindent 2 }}
  rules:
  {{ include "admitd.rule" (list "UPDATE" $codeco "codecoapps/status") }}
  {{- $measured := include "admitd.holdsMeasuredValue" $features.avgServiceFailure }}
  {{- $unmeasured := dict "name" "no-measured-value" "expression" (printf "!%s" $measured) }}
  {{- include "admitd.selectors" (ternary (list .) (list . $unmeasured) $features.writes) }}
# With warnOnly, only a write that could lose a measured value fails closed. Without it, this hook has no rules, and is
# there so that it has its path and CA by the time that it is needed.
- name: codecoapp-measured.admitd.internal
  failurePolicy: {{ .Values.webhook.failurePolicy }}
  timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
  sideEffects: None
  reinvocationPolicy: IfNeeded
  {{- include "admitd.client" . | nindent 2 }}
  {{- if not $features.writes }}
  rules:
  {{ include "admitd.rule" (list "UPDATE" $codeco "codecoapps/status") }}
  {{- include "admitd.selectors" (list . (dict "name" "holds-a-measured-value" "expression" $measured)) }}
  {{- end }}
{{- if $features.crdHook }}
- name: codecoapp-crd.admitd.internal
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  reinvocationPolicy: IfNeeded
  {{- include "admitd.client" . | nindent 2 }}
  rules:
  {{ include "admitd.crdWrites" . }}
  matchConditions:
  - name: only-the-codecoapp-crd
    expression: object.metadata.name == "codecoapps.{{ $codeco }}"
# Called only if the hook above has failed open, and the write would erase stored values.
- name: codecoapp-crd-field.admitd.internal
  failurePolicy: {{ .Values.webhook.failurePolicy }}
  timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
  sideEffects: None
  {{- include "admitd.client" . | nindent 2 }}
  rules:
  {{ include "admitd.crdWrites" . }}
  matchConditions:
  - name: drops-the-field
    expression: >-
      object.metadata.name == "codecoapps.{{ $codeco }}" && oldObject != null
      && oldObject.spec.versions.exists(version,
      {{ include "admitd.entryProperties" . }}.?avgServiceFailure.hasValue())
      && object.spec.versions.exists(version,
      {{ include "admitd.entryProperties" . }}.optMap(declared, !has(declared.avgServiceFailure)).orValue(false))
{{- end }}
{{- if $features.pods }}
- name: pods.admitd.internal
  failurePolicy: Ignore
  timeoutSeconds: 1
  sideEffects: None
  {{- include "admitd.client" . | nindent 2 }}
  rules:
  - operations: [CREATE]
    apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
    scope: Namespaced
  matchConditions:
  - name: not-a-mirror-pod
    expression: '!has(object.metadata.annotations) || !("kubernetes.io/config.mirror" in object.metadata.annotations)'
  {{- include "admitd.namespaceSelector" (list . "kube-system" .Release.Namespace) }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "admitd.webhookMetadata" . | nindent 2 }}
webhooks:
- name: rules.admitd.internal
  failurePolicy: {{ $policy }}
  timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
  sideEffects: NoneOnDryRun
  {{- include "admitd.client" . | nindent 2 }}
  rules:
  {{ include "admitd.rule" (list "CREATE, UPDATE" $codeco "codecoapps") }}
  {{ include "admitd.rule" (list "CREATE, UPDATE" $katalyst "serviceprofiledescriptors") }}
  {{- if $features.ido }}
  {{ include "admitd.rule" (list "CREATE, UPDATE" "ido.intel.com" "intents, kpiprofiles") }}
  {{- end }}
  {{- include "admitd.selectors" (list . $specChanges) }}
- name: spd-status.admitd.internal
  failurePolicy: Ignore
  timeoutSeconds: 3
  sideEffects: None
  {{- include "admitd.client" . | nindent 2 }}
  rules:
  {{ include "admitd.rule" (list "UPDATE" $katalyst "serviceprofiledescriptors/status") }}
  {{- include "admitd.selectors" (list .) }}
