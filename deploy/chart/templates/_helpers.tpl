{{/* The name becomes the scrape job's, in which the alerts look for "anomaly-exporter". A StatefulSet's limit is 52. */}}
{{- define "anomaly-exporter.name" -}}
{{- if and (contains "anomaly-exporter" .Release.Name) (le (len .Release.Name) 52) -}}
{{ .Release.Name }}
{{- else -}}
anomaly-exporter-{{ .Release.Name | trunc 35 | trimSuffix "-" }}
{{- end -}}
{{- end }}

{{- define "anomaly-exporter.selector" -}}
app.kubernetes.io/name: anomaly-exporter
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "anomaly-exporter.labels" -}}
{{ include "anomaly-exporter.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root, and optionally a suffix for the name and further labels. */}}
{{- define "anomaly-exporter.metadata" -}}
name: {{ include "anomaly-exporter.name" .root }}{{ .suffix }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- merge (include "anomaly-exporter.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- end }}

{{/* /-/ready says no more than that the port is open, which can be seen without a password or certificate. */}}
{{- define "anomaly-exporter.probe" -}}
{{- if .Values.webConfigFile -}}
tcpSocket: {port: http}
{{- else -}}
httpGet: {path: /-/ready, port: http}
{{- end }}
timeoutSeconds: 10
{{- end }}
