{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $suffix := base $path | trimPrefix "anomaly-" | trimSuffix ".json" | printf "-%s" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "anomaly-exporter.metadata" (dict "root" $ "suffix" $suffix "labels" $.Values.dashboards.labels) | nindent 2 }}
  {{- with $.Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- ($.Files.Glob $path).AsConfig | nindent 2 }}
{{- else }}
{{- fail "files/dashboards must be a link to grafana/dashboards" }}
{{- end }}
{{- end }}
