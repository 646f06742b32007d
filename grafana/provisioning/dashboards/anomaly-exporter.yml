apiVersion: 1
providers:
  - name: anomaly-exporter
    folder: Anomalies
    type: file
    options:
      path: /var/lib/grafana/dashboards
