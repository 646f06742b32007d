# The whole stack on one machine: docker compose -f deploy/compose/compose.yml up --build
# Nothing here asks for a password, so every port is published on loopback only.
name: anomaly-exporter

services:
  anomaly-exporter:
    build: ../..
    command: [serve, --config.file=/etc/anomaly-exporter/config.yml]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 1m
    ports: ["127.0.0.1:10787:10787"]
    volumes:
      # A folder, since a mounted file would not follow an editor that replaces it.
      - ./anomaly-exporter:/etc/anomaly-exporter:ro
      - anomaly-exporter:/var/lib/anomaly-exporter

  prometheus:
    image: quay.io/prometheus/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../rules/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  node-exporter:
    image: quay.io/prometheus/node-exporter:v1.9.1
    restart: unless-stopped

  alertmanager:
    image: quay.io/prometheus/alertmanager:v0.28.1
    restart: unless-stopped
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ../../rules/examples/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro

  grafana:
    image: docker.io/grafana/grafana:12.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/anomaly-overview.json
    volumes:
      - ../../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../../grafana/dashboards:/var/lib/grafana/dashboards:ro

volumes:
  anomaly-exporter:
  prometheus:
