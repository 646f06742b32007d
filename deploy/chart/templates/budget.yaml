{{- if and .Values.shards (gt (int .Values.replicas) 1) }}
# One pod at a time, so that a drain never takes both replicas of a share.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "anomaly-exporter.metadata" (dict "root" $) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "anomaly-exporter.selector" . | nindent 6 }}
{{- end }}
