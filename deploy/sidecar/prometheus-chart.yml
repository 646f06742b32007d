# Values that add the sidecar to the plain prometheus chart. Helm replaces lists, so merge these with your own.
# Add no probe and no sizeLimit: either could take Prometheus down. See docs/deployment.md.
server:
  sidecarContainers:
    anomaly-exporter:
      image: registry.example.com/anomaly-exporter:0.1.0  # replace with yours
      command: [keep-running, entrypoint]
      args:
        - serve
        - --config.file=/etc/anomaly-exporter/config.yml
        - --prometheus.url=http://localhost:9090
        - --web.listen-address=127.0.0.1:10787
      env:
        - name: MEMORY_LIMIT
          valueFrom:
            resourceFieldRef: {resource: limits.memory}
      resources:
        requests: {cpu: 100m, memory: 1Gi}
        limits: {memory: 1Gi}
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: anomaly-exporter-config, mountPath: /etc/anomaly-exporter, readOnly: true}
        - {name: anomaly-exporter-state, mountPath: /var/lib/anomaly-exporter}
        - {name: anomaly-exporter-tmp, mountPath: /tmp}
  extraVolumes:
    - name: anomaly-exporter-config
      configMap: {name: anomaly-exporter, optional: true}
    - {name: anomaly-exporter-state, emptyDir: {}}
    - {name: anomaly-exporter-tmp, emptyDir: {}}
    - name: anomaly-exporter-rules
      configMap: {name: anomaly-exporter-rules, optional: true}
  extraVolumeMounts:
    - {name: anomaly-exporter-rules, mountPath: /etc/anomaly-exporter-rules, readOnly: true}

# So that Prometheus loads the rules when they change, or appear after it has started.
configmapReload:
  prometheus:
    extraVolumeDirs: [/etc/anomaly-exporter-rules]
    extraVolumeMounts:
      - {name: anomaly-exporter-rules, mountPath: /etc/anomaly-exporter-rules, readOnly: true}

extraScrapeConfigs: |
  - job_name: anomaly-exporter
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:10787"]
        labels: {__tmp_disable_sharding: "true"}  # as under the operator, where it matters

serverFiles:
  prometheus.yml:
    rule_files:
      # The chart's own four, and ours.
      - /etc/config/recording_rules.yml
      - /etc/config/alerting_rules.yml
      - /etc/config/rules
      - /etc/config/alerts
      - /etc/anomaly-exporter-rules/*.yml
