apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "admitd.namespacedMetadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
  {{- if eq .Values.tls.mode "secret" }}
  ca.crt: |
    {{- required "tls.mode=secret needs tls.caBundle" .Values.tls.caBundle | trim | nindent 4 }}
  {{- end }}
  {{- with .Values.tls.clientCA }}
  client-ca.crt: |
    {{- trim . | nindent 4 }}
  {{- end }}
