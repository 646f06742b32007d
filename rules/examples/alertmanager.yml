# An Alertmanager configuration under which a fleet-wide incident is one notification.
# Copy the inner route and the inhibit rules into your own.
route:
  receiver: on-call
  routes:
    - matchers: ['alertname=~"Anomaly.*"']
      group_by: [alertname, team]
      # Long enough for AnomalyWidespread to arrive and mute the single alerts.
      group_wait: 2m
      group_interval: 10m
      repeat_interval: 12h
      routes:
        - matchers: ['alertname="AnomalyWidespread"']
          group_wait: 30s

inhibit_rules:
  - source_matchers: ['alertname="AnomalyWidespread"']
    target_matchers: ['alertname=~"Anomaly(Group)?(Detected|Sustained)|AnomalySeriesMissing"']
    equal: [team]

  # The warning says all that the info alert does.
  - source_matchers: ['alertname=~"Anomaly(Group)?Sustained"']
    target_matchers: ['alertname=~"Anomaly(Group)?Detected"']
    equal: [signal, group, cluster, namespace, job, instance, pod, workload, app, node, service, service_name, ingress,
            destination_workload, envoy_cluster_name, consumergroup, topic]

  - source_matchers: ['alertname="AnomalyExporterQueriesFailing"']
    target_matchers: ['alertname=~"AnomalyExporter(SignalEmpty|FallingBehind)"']
    equal: [cluster, job, signal]

receivers:
  - name: on-call
    webhook_configs:
      - url: http://127.0.0.1:5001/
