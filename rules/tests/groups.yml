rule_files: [../alerts.yml]
tests:
  - name: a group's alerts name the responsible members, the most responsible first
    interval: 1m
    input_series:
      - {series: 'anomaly_group_score{group="web", job="shop"}', values: 0.2x4 3x25}
      - {series: 'anomaly_group_active{group="web", job="shop"}', values: _x5 1x25}
      - {series: 'anomaly_group_episode_start_timestamp_seconds{group="web", job="shop", kind="diverged"}', values: _x5 300x25}
      - {series: 'anomaly_group_contribution{group="web", job="shop", signal="cpu", instance="web-1"}', values: _x5 0.25x25}
      - {series: 'anomaly_group_contribution{group="web", job="shop", signal="cpu", instance="web-3"}', values: _x5 0.75x25}
      - {series: 'anomaly_group_contribution{group="web", job="blog", signal="cpu", instance="web-9"}', values: _x5 1x25}
    alert_rule_test:
      - {alertname: AnomalyGroupDetected, eval_time: 4m}
      - alertname: AnomalyGroupDetected
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: info, group: web, job: shop}
            exp_annotations:
              summary: A group of series has left its normal behaviour.
              description: &description >-
                Group web of job=shop is anomalous: a member left the others. Responsible: cpu instance=web-3 (75%), cpu instance=web-1 (25%)
              page_url: &page http://localhost:10787/alert?group=web&job=shop&
              dashboard_url: &dashboard http://localhost:3000/d/anomaly-groups?var-group=web&var-match=job%3D%22shop%22%2C
              runbook_url: docs/alerts.md#anomalygroupdetected
      - {alertname: AnomalyGroupSustained, eval_time: 19m}
      - alertname: AnomalyGroupSustained
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, group: web, job: shop}
            exp_annotations:
              summary: A group of series has been anomalous for 15 minutes.
              description: *description
              page_url: *page
              dashboard_url: *dashboard
              runbook_url: docs/alerts.md#anomalygroupsustained

  - name: several frozen members are counted, and three are named
    interval: 1m
    input_series:
      - {series: 'anomaly_group_active{group="web"}', values: 1x5}
      - {series: 'anomaly_group_episode_start_timestamp_seconds{group="web", kind="flat"}', values: 0x5}
      - {series: 'anomaly_group_responsible_members{group="web"}', values: 6x5}
      - {series: 'anomaly_group_contribution{group="web", signal="cpu", instance="a"}', values: 0.19x5}
      - {series: 'anomaly_group_contribution{group="web", signal="cpu", instance="b"}', values: 0.18x5}
      - {series: 'anomaly_group_contribution{group="web", signal="cpu", instance="c"}', values: 0.17x5}
      - {series: 'anomaly_group_contribution{group="web", signal="cpu", instance="d"}', values: 0.16x5}
    alert_rule_test:
      - alertname: AnomalyGroupDetected
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: info, group: web}
            exp_annotations:
              summary: A group of series has left its normal behaviour.
              description: >-
                Group web is anomalous: 6 members stopped changing. Responsible: cpu instance=a (19%), cpu instance=b (18%), cpu instance=c (17%) and 3 more
              page_url: http://localhost:10787/alert?group=web&
              dashboard_url: http://localhost:3000/d/anomaly-groups?var-group=web&var-match=
              runbook_url: docs/alerts.md#anomalygroupdetected

  - name: one anomalous step of an hour is not sustained
    interval: 1m
    input_series:
      - {series: 'anomaly_group_score{group="web"}', values: 3x59}
      - {series: 'anomaly_group_active{group="web"}', values: 1x59}
      - {series: 'anomaly_group_episode_start_timestamp_seconds{group="web", kind="diverged"}', values: 0x59}
      - {series: 'anomaly_exporter_group_step_seconds{group="web"}', values: 3600x59}
    alert_rule_test:
      - {alertname: AnomalyGroupSustained, eval_time: 55m}

  - name: an episode that only stays open is not sustained
    interval: 1m
    input_series:
      - {series: 'anomaly_group_score{group="web"}', values: 3x6 0.2x20}
      - {series: 'anomaly_group_active{group="web"}', values: 1x17 stale}
    alert_rule_test:
      - {alertname: AnomalyGroupSustained, eval_time: 16m}
