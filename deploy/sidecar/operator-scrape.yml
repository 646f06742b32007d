# Each replica of Prometheus scrapes its own sidecar. A PodMonitor would mix the replicas' scores in one series.
apiVersion: v1
kind: Secret
metadata:
  name: anomaly-exporter-scrape
stringData:
  scrape.yml: |
    - job_name: anomaly-exporter
      honor_labels: true
      static_configs:
        - targets: ["127.0.0.1:10787"]
          labels: {__tmp_disable_sharding: "true"}  # every shard of Prometheus scrapes its own
