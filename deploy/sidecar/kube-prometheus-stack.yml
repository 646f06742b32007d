# Values that add the sidecar to the kube-prometheus-stack chart. Helm replaces lists, so merge these with your own.
# Add no probe and no sizeLimit: either could take Prometheus down. See docs/deployment.md.
prometheus:
  prometheusSpec:
    containers:
      - name: anomaly-exporter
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
    volumes:
      - name: anomaly-exporter-config
        configMap: {name: anomaly-exporter, optional: true}
      - {name: anomaly-exporter-state, emptyDir: {}}
      - {name: anomaly-exporter-tmp, emptyDir: {}}
    additionalScrapeConfigs:
      - job_name: anomaly-exporter
        honor_labels: true
        static_configs:
          - targets: ["127.0.0.1:10787"]
            labels: {__tmp_disable_sharding: "true"}  # every shard of Prometheus scrapes its own
