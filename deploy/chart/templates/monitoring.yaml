{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: admitd
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "admitd.selector" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "admitd.selector" . | nindent 6 }}
  endpoints:
  - port: ops
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: admitd
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "admitd.selector" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: admitd-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "admitd.selector" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  admitd.json: |
    {{- .Files.Get "dashboard.json" | trim | nindent 4 }}
{{- end }}
