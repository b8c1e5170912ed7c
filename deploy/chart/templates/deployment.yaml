{{- $selfManaged := eq .Values.tls.mode "self-managed" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "admitd.namespacedMetadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- /* On the host's network a further replica needs a further node, which there may not be. */}}
      {{- $mustMakeRoom := and .Values.hostNetwork (gt (int .Values.replicas) 1) }}
      maxUnavailable: {{ ternary 1 0 $mustMakeRoom }}
      maxSurge: {{ ternary 0 1 $mustMakeRoom }}
  selector:
    matchLabels:
      {{- include "admitd.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "admitd.labels" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        # The file is read at start, so a change must replace the Pods.
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: admitd
      terminationGracePeriodSeconds: 30
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- $replicas := dict "matchLabels" (include "admitd.selector" . | fromYaml) }}
      {{- if not .Values.topologySpreadConstraints }}
      # Not by zone too: the scheduler would then not spread over nodes that have none.
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector: {{ toJson $replicas }}
        matchLabelKeys: [pod-template-hash]
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: topology.kubernetes.io/zone
              labelSelector: {{ toJson $replicas }}
      {{- end }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
      - name: admitd
        image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}"
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - serve
        - --listen=:{{ .Values.ports.https }}
        - --ops-listen=:{{ .Values.ports.ops }}
        - --namespace=$(POD_NAMESPACE)
        - --log-level={{ .Values.logLevel }}
        - --config=/etc/admitd/config/config.yaml
        # An image too old to serve the secret paths stops at this flag, and so replaces no replica that works.
        - --secret-lifetime=10m
        {{- if $selfManaged }}
        {{- range .Values.tls.extraNames }}
        - "--tls-name={{ . }}"
        {{- end }}
        {{- else }}
        - --tls-cert-file=/etc/admitd/tls/tls.crt
        - --tls-key-file=/etc/admitd/tls/tls.key
        - --tls-ca-file=/etc/admitd/{{ eq .Values.tls.mode "secret" | ternary "config" "tls" }}/ca.crt
        {{- end }}
        {{- if .Values.tls.clientCA }}
        - --client-ca-file=/etc/admitd/config/client-ca.crt
        {{- end }}
        {{- with .Values.extraArgs }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
        {{- with .Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - name: https
          containerPort: {{ .Values.ports.https }}
        - name: ops
          containerPort: {{ .Values.ports.ops }}
        readinessProbe:
          httpGet:
            path: /readyz
            port: ops
          periodSeconds: 2
          timeoutSeconds: 2
        livenessProbe:
          httpGet:
            path: /healthz
            port: ops
          periodSeconds: 10
          timeoutSeconds: 5
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          {{- toYaml .Values.securityContext | nindent 10 }}
        volumeMounts:
        - name: config
          mountPath: /etc/admitd/config
          readOnly: true
        {{- if not $selfManaged }}
        - name: tls
          mountPath: /etc/admitd/tls
          readOnly: true
        {{- end }}
      volumes:
      - name: config
        configMap:
          name: admitd
      {{- if eq .Values.tls.mode "cert-manager" }}
      - name: tls
        secret:
          secretName: admitd-serving
      {{- else if not $selfManaged }}
      - name: tls
        secret:
          secretName: {{ required "tls.mode=secret needs tls.secretName" .Values.tls.secretName | quote }}
      {{- end }}
