{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: admitd
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "admitd.labels" (list . .Values.serviceMonitor.labels) | nindent 4 }}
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
    {{- include "admitd.labels" (list . .Values.prometheusRule.labels) | nindent 4 }}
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
    {{- include "admitd.labels" (list . .Values.dashboard.labels) | nindent 4 }}
data:
  admitd.json: |
    {{- .Files.Get "dashboard.json" | trim | nindent 4 }}
{{- end }}
