apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "admitd.namespacedMetadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
  {{- with .Values.tls.clientCA }}
  client-ca.crt: |
    {{- trim . | nindent 4 }}
  {{- end }}
