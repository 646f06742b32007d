{{- if .Values.shards }}
apiVersion: v1
kind: Service
metadata:
  {{- include "anomaly-exporter.metadata" (dict "root" $) | nindent 2 }}
spec:
  # Each shard has its own series, so each is scraped at its own address, and is seen to be down if it is.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "anomaly-exporter.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 10787, targetPort: http}
{{- end }}
