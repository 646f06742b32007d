{{- if and .Values.shards .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "anomaly-exporter.metadata" (dict "root" $ "labels" .Values.monitoringLabels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "anomaly-exporter.selector" . | nindent 6 }}
  endpoints:
    - {{- merge (dict "port" "http" "honorLabels" true) .Values.serviceMonitor.endpoint | toYaml | nindent 6 }}
{{- end }}
