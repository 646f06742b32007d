# A JSON patch that adds the sidecar to a Prometheus resource. Apply operator-scrape.yml first.
# Add no probe and no sizeLimit: either could take Prometheus down. See docs/deployment.md.

# The patch fails rather than replace what is there. In that case, add the entries below to yours.
- {op: test, path: /spec/containers, value: null}
- {op: test, path: /spec/volumes, value: null}
- {op: test, path: /spec/additionalScrapeConfigs, value: null}

- op: add
  path: /spec/containers
  value:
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

- op: add
  path: /spec/volumes
  value:
    - name: anomaly-exporter-config
      configMap: {name: anomaly-exporter, optional: true}
    - {name: anomaly-exporter-state, emptyDir: {}}
    - {name: anomaly-exporter-tmp, emptyDir: {}}

- op: add
  path: /spec/additionalScrapeConfigs
  value: {name: anomaly-exporter-scrape, key: scrape.yml, optional: true}
