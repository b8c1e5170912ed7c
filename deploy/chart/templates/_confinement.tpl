{{/* CEL: two maps are equal but for some keys. Takes both, and those keys. */}}
{{- define "admitd.equalExcept" -}}
{{- $new := index . 0 }}{{ $old := index . 1 }}{{ $except := slice . 2 | toJson -}}
{{ $new }}.all(key, key in {{ $except }} || key in {{ $old }} && {{ $new }}[key] == {{ $old }}[key])
&& {{ $old }}.all(key, key in {{ $except }} || key in {{ $new }})
{{- end }}

{{/*
The start of a policy that applies to admitd's account alone, after its binding. Takes the root and the end of their name.
Objects are read through variables without a type, so that fields of later Kubernetes releases are compared too.
*/}}
{{- define "admitd.confinement" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: admitd-{{ last . }}
  labels:
    {{- include "admitd.labels" (list (first .) dict) | nindent 4 }}
spec:
  policyName: admitd-{{ last . }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: admitd-{{ last . }}
  labels:
    {{- include "admitd.labels" (list (first .) dict) | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConditions:
  - name: by-admitd
    # kustomize can move the account to another namespace, where it is known by its name and its right to the registration.
    expression: >-
      request.userInfo.username == "system:serviceaccount:{{ (first .).Release.Namespace }}:admitd"
      || request.userInfo.username.matches("^system:serviceaccount:[^:]+:admitd$")
      && authorizer.group("admissionregistration.k8s.io").resource("validatingwebhookconfigurations").name("admitd").check("patch").allowed()
  variables:
  - name: new
    expression: dyn(object)
  - name: old
    expression: dyn(oldObject)
{{- end }}

{{/* Takes the groups and the resources. */}}
{{- define "admitd.updatesOf" -}}
matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - operations: [UPDATE]
      apiGroups: [{{ first . }}]
      apiVersions: ["*"]
      resources: [{{ last . }}]
      scope: "*"
{{- end }}
