{{- if .Values.shards }}
{{- $name := include "anomaly-exporter.name" . }}
{{- $image := required "set image.repository to where you have pushed the image" .Values.image.repository }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "anomaly-exporter.metadata" (dict "root" $) | nindent 2 }}
spec:
  serviceName: {{ $name }}
  replicas: {{ mul .Values.shards .Values.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "anomaly-exporter.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "anomaly-exporter.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- toYaml .Values.topologySpreadConstraints | nindent 8 }}
      {{- else if gt (int .Values.replicas) 1 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "anomaly-exporter.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: anomaly-exporter
          image: {{ printf "%s:%s" $image (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config.file=/etc/anomaly-exporter/config.yml
            - --storage.path=/var/lib/anomaly-exporter
            - --web.listen-address=:10787
            - --shard=$(POD_NAME)/{{ .Values.shards }}
            {{- if gt (int .Values.replicas) 1 }}
            - --replicas={{ .Values.replicas }}
            {{- end }}
            {{- with .Values.webConfigFile }}
            - {{ printf "--web.config.file=%s" . | quote }}
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 10787}
          startupProbe:
            {{- include "anomaly-exporter.probe" . | nindent 12 }}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            {{- include "anomaly-exporter.probe" . | nindent 12 }}
            periodSeconds: 30
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/anomaly-exporter, readOnly: true}
            - {name: state, mountPath: /var/lib/anomaly-exporter}
            - {name: tmp, mountPath: /tmp}
            {{- range $index, $secret := .Values.secrets }}
            - {name: secret-{{ $index }}, mountPath: /etc/secrets/{{ $secret }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: tmp, emptyDir: {}}
        {{- range $index, $secret := .Values.secrets }}
        - {name: secret-{{ $index }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
  {{- if not .Values.persistence.enabled }}
        - {name: state, emptyDir: {}}
  {{- else }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size }}
  {{- end }}
{{- end }}
