image:
  # Required. No image is published: build the Dockerfile and push it to your registry.
  repository: ""
  tag: ""  # the chart's appVersion if empty
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The number of pods that share the work. 0 installs only the configuration, rules and dashboards, for a sidecar.
shards: 1
# The number of pods for each share. With 2, scores go on while one is down, and alerts still arrive once.
replicas: 1

# The exporter's configuration. With no presets or signals, it watches every preset that has data.
# It goes into a ConfigMap, so name secrets by file, as in password_file.
config:
  prometheus:
    url: http://prometheus-operated:9090
# The text of a whole configuration file, in place of `config`: --set-file configText=config.yml
configText: ""

# Names of Secrets, each mounted at /etc/secrets/NAME/.
secrets: []
# TLS and basic auth for the exporter's own port, such as /etc/secrets/web/web.yml.
webConfigFile: ""
extraArgs: []
env: []

# A pod takes about 225 MB, and 7.3 KB for each series; 5.5 KB more for those whose history is being read.
resources:
  requests: {cpu: 100m, memory: 512Mi}
  limits: {memory: 1Gi}

# State takes about 5.5 KB a series, and twice that while it is saved. Without a volume, a new pod reads history again.
persistence:
  enabled: true
  size: 2Gi
  storageClass: ""  # the cluster's default if empty

# The labels by which your Prometheus selects monitors and rules. kube-prometheus-stack wants `release: ITS_NAME`.
monitoringLabels: {}

serviceMonitor:
  enabled: true
  # Further fields of the endpoint, such as interval, scheme, tlsConfig and basicAuth.
  endpoint: {}

rules:
  enabled: true
  kind: PrometheusRule  # or ConfigMap, without the operator
  # Where the links in alerts lead.
  pageUrl: http://localhost:10787
  grafanaUrl: http://localhost:3000
  runbookUrl: docs/alerts.md

dashboards:
  enabled: true
  labels:
    grafana_dashboard: "1"
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# If empty, replicas are spread over nodes and zones where the cluster has room.
topologySpreadConstraints: []
