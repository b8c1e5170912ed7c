{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "admitd.namespacedMetadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "admitd.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  {{- range $port, $peers := dict "https" .Values.networkPolicy.reviewsFrom "ops" .Values.networkPolicy.metricsFrom }}
  - ports:
    - port: {{ $port }}
      protocol: TCP
    {{- with $peers }}
    from:
      {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- end }}
{{- end }}
