{{- $config := .Values.configText | default (toYaml .Values.config) }}
{{- $operated := regexMatch "url\\W+https?://prometheus-operated[.:]" $config }}
{{- if and $operated .Values.shards (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/Prometheus") }}
{{- $namespace := regexFind "//prometheus-operated[.][a-z0-9-]+" $config | trimPrefix "//prometheus-operated." }}
{{- range (lookup "monitoring.coreos.com/v1" "Prometheus" ($namespace | default .Release.Namespace) "").items }}
{{- if gt (int .spec.shards) 1 }}
{{- fail (printf "The Prometheus %s has %d shards, and prometheus-operated leads to any one of them. Set config.prometheus.url to a server that sees them all, such as Thanos Query, or use the sidecar." .metadata.name (int .spec.shards)) }}
{{- end }}
{{- end }}
{{- end }}
# The exporter reloads this when it changes, so the pods carry no checksum of it.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "anomaly-exporter.metadata" (dict "root" $) | nindent 2 }}
data:
  {{- dict "config.yml" $config | toYaml | nindent 2 }}
