# The exporter reloads this when it changes, so the pods carry no checksum of it.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "anomaly-exporter.metadata" (dict "root" $) | nindent 2 }}
data:
  {{- dict "config.yml" (.Values.configText | default (toYaml .Values.config)) | toYaml | nindent 2 }}
