{{- if .Values.confinement.enabled }}
{{- $bookkeeping := list "generation" "managedFields" "resourceVersion" -}}
{{ include "admitd.confinement" (list . "registration") }}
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
  {{ include "admitd.updatesOf" (list "admissionregistration.k8s.io" "mutatingwebhookconfigurations, validatingwebhookconfigurations") }}
  validations:
  - message: admitd may change no metadata of its registration but the annotation admitd/next-secret
    reason: Forbidden
    expression: >-
      {{- include "admitd.equalExcept" (concat (list "variables.new.metadata" "variables.old.metadata" "annotations") $bookkeeping) | nindent 6 }}
      && {{ include "admitd.equalExcept" (list "variables.annotations" "variables.oldAnnotations" "admitd/next-secret") | indent 6 | trim }}
  - message: admitd may not add, remove or reorder hooks
    reason: Forbidden
    expression: variables.hooks.map(hook, hook.name) == variables.oldHooks.map(hook, hook.name)
  - message: admitd may change nothing in a hook but the path and caBundle
    reason: Forbidden
    expression: >-
      variables.hooks.all(hook, variables.oldHooks.all(old, old.name != hook.name ||
      {{- include "admitd.equalExcept" (list "hook" "old" "clientConfig") | nindent 6 }}
      && {{ include "admitd.equalExcept" (list "hook.clientConfig" "old.clientConfig" "service" "url" "caBundle") | indent 6 | trim }}
      && {{ include "admitd.equalExcept" (list "hook.clientConfig.?service.orValue({})" "old.clientConfig.?service.orValue({})" "path") | indent 6 | trim }}))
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
{{ include "admitd.confinement" (list . "objects") }}
  {{ include "admitd.updatesOf" (list "codeco.he-codeco.eu, workload.katalyst.kubewharf.io" "codecoapps, codecoapps/status, serviceprofiledescriptors") }}
  # Labels and annotations are left open, since other webhooks' changes to a repair count as admitd's.
  validations:
  {{- range $field := list "?spec" "metadata.?finalizers" "metadata.?ownerReferences" }}
  - message: admitd may not change {{ replace "?" "" $field }}
    reason: Forbidden
    expression: variables.new.{{ $field }} == variables.old.{{ $field }}
  {{- end }}
---
{{ include "admitd.confinement" (list . "crd") }}
  {{ include "admitd.updatesOf" (list "apiextensions.k8s.io" "customresourcedefinitions") }}
  validations:
  - message: admitd may change nothing in a CRD but the schema of a version
    reason: Forbidden
    expression: >-
      {{- include "admitd.equalExcept" (concat (list "variables.new.metadata" "variables.old.metadata") $bookkeeping) | nindent 6 }}
      && {{ include "admitd.equalExcept" (list "variables.new.spec" "variables.old.spec" "versions") | indent 6 | trim }}
      && variables.new.spec.versions.map(version, version.name) == variables.old.spec.versions.map(version, version.name)
  - message: admitd may only add avgServiceFailure to a schema
    reason: Forbidden
    # Down the path to that field, all that lies beside it is equal.
    expression: >-
      variables.new.spec.versions.all(version, variables.old.spec.versions.all(before, before.name != version.name || version == before ||
      {{- $path := list "schema" "openAPIV3Schema" "properties" "status" "properties" "appMetrics" "properties" "serviceMetrics" "items" "properties" "avgServiceFailure" }}
      [[version, before]].all(pair,
      {{- range $path }}
      {{- include "admitd.equalExcept" (list "pair[0]" "pair[1]" .) | replace "\n" " " | nindent 6 }}
      {{- if ne . "avgServiceFailure" }}
      && [[pair[0].{{ . }}, pair[1].{{ . }}]].all(pair,
      {{- end }}
      {{- end }}
      && !has(pair[1].avgServiceFailure) && pair[0].avgServiceFailure == {"type": "string"}
      {{ repeat (len $path) ")" }}))
{{- end }}
