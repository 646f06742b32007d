rule_files: [../alerts.yml]

tests:
  - name: an incident is one alert for all shards and replicas, with its latest summary, and outlasts its gauges
    interval: 1m
    input_series:
      - series: 'anomaly_incident_active{incident="i1", severity="critical", team="shop", anomaly_shard="0", anomaly_replica="0"}'
        values: _x5 1x9 stale
      - series: 'anomaly_incident_active{incident="i1", severity="critical", team="shop", anomaly_shard="1", anomaly_replica="1"}'
        values: _x6 1x8 stale
      - {series: 'anomaly_incident_info{incident="i1", summary="Errors in a."}', values: _x5 1 1 stale}
      - {series: 'anomaly_incident_info{incident="i1", summary="Errors in {{ b }}."}', values: _x7 1x7 stale}
      - {series: 'anomaly_incident_info{incident="i2", summary="Another."}', values: 1x30}
      - {series: 'anomaly_incident_series{incident="i1", signal="errors", job="b", anomaly_shard="0"}', values: _x5 1x9 stale}
    alert_rule_test:
      - {alertname: AnomalyIncident, eval_time: 4m}
      - alertname: AnomalyIncident
        eval_time: 8m
        exp_alerts: &incident
          - exp_labels: {incident: i1, severity: critical, team: shop}
            exp_annotations:
              summary: An incident needs attention.
              description: Errors in {{ b }}.
              page_url: http://localhost:10787/incident?id=i1
              dashboard_url: &dashboard http://localhost:3000/d/anomaly-incident?var-incident=i1
              runbook_url: docs/alerts.md#anomalyincident
      - {alertname: AnomalyIncident, eval_time: 24m, exp_alerts: *incident}
      - {alertname: AnomalyIncident, eval_time: 26m}
      - {alertname: AnomalyIncidentSeries, eval_time: 4m}
      - alertname: AnomalyIncidentSeries
        eval_time: 28m
        exp_alerts:
          - exp_labels: {incident: i1, severity: none, signal: errors, job: b}
            exp_annotations:
              summary: A series is part of an incident.
              description: This alert only mutes the other alerts of a series of errors.
              dashboard_url: *dashboard
              runbook_url: docs/alerts.md#anomalyincidentseries
