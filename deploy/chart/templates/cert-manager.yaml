{{- if eq .Values.tls.mode "cert-manager" }}
{{- if not .Values.tls.issuerRef }}
# A CA of its own, so that renewing the serving certificate leaves caBundle alone.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: admitd-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "admitd.labels" (list . dict) | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: admitd-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "admitd.labels" (list . dict) | nindent 4 }}
spec:
  isCA: true
  commonName: admitd CA
  secretName: admitd-ca
  duration: 87600h0m0s
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  issuerRef:
    name: admitd-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "admitd.namespacedMetadata" . | nindent 2 }}
spec:
  ca:
    secretName: admitd-ca
---
{{- end }}
{{- $names := list (printf "admitd.%s.svc" .Release.Namespace) }}
{{- $addresses := list }}
{{- range .Values.tls.extraNames }}
{{- if regexMatch "^[0-9.]+$|:" . }}{{ $addresses = append $addresses . }}{{ else }}{{ $names = append $names . }}{{ end }}
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "admitd.namespacedMetadata" . | nindent 2 }}
spec:
  secretName: admitd-serving
  dnsNames: {{ toJson $names }}
  {{- with $addresses }}
  ipAddresses: {{ toJson . }}
  {{- end }}
  privateKey:
    algorithm: ECDSA
  issuerRef:
    {{- .Values.tls.issuerRef | default (dict "name" "admitd") | toYaml | nindent 4 }}
{{- end }}
