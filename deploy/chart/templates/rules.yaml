{{- if .Values.rules.enabled }}
{{- $rules := .Files.Get "files/alerts.yml"
  | replace "http://localhost:3000" (trimSuffix "/" .Values.rules.grafanaUrl)
  | replace "http://localhost:10787" (trimSuffix "/" .Values.rules.pageUrl)
  | replace "docs/alerts.md" .Values.rules.runbookUrl }}
{{- $groups := required "files/alerts.yml must be a link to rules/alerts.yml" (fromYaml $rules).groups }}
{{- if eq .Values.rules.kind "PrometheusRule" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "anomaly-exporter.metadata" (dict "root" $ "labels" .Values.monitoringLabels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- else }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "anomaly-exporter.metadata" (dict "root" $ "suffix" "-rules") | nindent 2 }}
data:
  alerts.yml: |
    {{- $rules | nindent 4 }}
{{- end }}
{{- end }}
