# promtool test rules rules/tests/*.yml
rule_files: [../alerts.yml]
tests:
  - name: one spike is an episode, told with the values of its anomalous step, and is not sustained
    interval: 1m
    input_series:
      - {series: 'anomaly_signal_info{signal="cpu", unit="ratio"}', values: 1x60}
      - {series: 'anomaly_value{signal="cpu", instance="web-1"}', values: 0.2x9 0.93 0.2x50}
      - {series: 'anomaly_expected{signal="cpu", instance="web-1", detector="auto"}', values: 0.21x60}
      - {series: 'anomaly_score{signal="cpu", instance="web-1", detector="auto"}', values: 0.1x9 4 0.1x50}
      - {series: 'anomaly_active{signal="cpu", instance="web-1", detector="auto"}', values: _x10 1x10 stale}
      - series: anomaly_episode_start_timestamp_seconds{signal="cpu", instance="web-1", detector="auto", kind="spike"}
        values: _x10 600x10 stale
    alert_rule_test:
      - {alertname: AnomalyDetected, eval_time: 9m}
      - alertname: AnomalyDetected
        eval_time: 10m
        exp_alerts: &spike
          - exp_labels: {severity: info, signal: cpu, instance: web-1}
            exp_annotations:
              summary: A series has left its normal behaviour.
              description: "cpu of instance=web-1 spiked: 93%, where 21% was expected."
              page_url: http://localhost:10787/alert?instance=web-1&signal=cpu&
              dashboard_url: http://localhost:3000/d/anomaly-series?var-signal=cpu&var-match=instance%3D%22web-1%22%2C
              runbook_url: docs/alerts.md#anomalydetected
      - {alertname: AnomalyDetected, eval_time: 18m, exp_alerts: *spike}
      - {alertname: AnomalyDetected, eval_time: 35m}
      - {alertname: AnomalySustained, eval_time: 26m}

  - name: a replica that has not reached the spike yet does not water down its values
    interval: 1m
    input_series:
      - {series: 'anomaly_signal_info{signal="cpu", unit="ratio"}', values: 1x5}
      - {series: 'anomaly_value{signal="cpu", instance="web-1", anomaly_replica="0"}', values: 0.93x5}
      - {series: 'anomaly_value{signal="cpu", instance="web-1", anomaly_replica="1"}', values: 0.2x5}
      - {series: 'anomaly_expected{signal="cpu", instance="web-1", detector="auto", anomaly_replica="0"}', values: 0.21x5}
      - {series: 'anomaly_expected{signal="cpu", instance="web-1", detector="auto", anomaly_replica="1"}', values: 0.19x5}
      - {series: 'anomaly_score{signal="cpu", instance="web-1", detector="auto", anomaly_replica="0"}', values: 4x5}
      - {series: 'anomaly_score{signal="cpu", instance="web-1", detector="auto", anomaly_replica="1"}', values: 0.1x5}
      - {series: 'anomaly_active{signal="cpu", instance="web-1", detector="auto", anomaly_replica="0"}', values: 1x5}
      - series: anomaly_episode_start_timestamp_seconds{signal="cpu", instance="web-1", detector="auto", kind="spike", anomaly_replica="0"}
        values: 0x5
    alert_rule_test:
      - {alertname: AnomalyDetected, eval_time: 2m, exp_alerts: *spike}

  - name: labels stay text, two detectors are one alert, and a signal may export no values
    interval: 1m
    input_series:
      - {series: 'anomaly_active{signal="a&b", path="/\"x\"|100%d\\", detector="auto"}', values: 1x5}
      - {series: 'anomaly_active{signal="a&b", path="/\"x\"|100%d\\", detector="cnn"}', values: 1x5}
      - series: anomaly_episode_start_timestamp_seconds{signal="a&b", path="/\"x\"|100%d\\", detector="cnn", kind="flat"}
        values: 0x5
    alert_rule_test:
      - alertname: AnomalyDetected
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: info, signal: a&b, path: '/"x"|100%d\'}
            exp_annotations:
              summary: A series has left its normal behaviour.
              description: a&b of path=/"x"|100%d\ stopped changing.
              page_url: http://localhost:10787/alert?path=%2F%22x%22%7C100%25d%5C&signal=a%26b&
              dashboard_url: http://localhost:3000/d/anomaly-series?var-signal=a%26b&var-match=path%3D%22%2F%5C%22x%5C%22%7C100%25d%5C%5C%22%2C
              runbook_url: docs/alerts.md#anomalydetected

  - name: a score that stays above 1, but for a short pause, is sustained
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_step_seconds{signal="orders"}', values: 60x30}
      - {series: 'anomaly_signal_info{signal="orders", unit="orders/s"}', values: 1x30}
      - {series: 'anomaly_value{signal="orders"}', values: 12x30}
      - {series: 'anomaly_expected{signal="orders", detector="auto"}', values: 1500x30}
      - {series: 'anomaly_score{signal="orders", detector="auto"}', values: 3x6 0.9 0.9 3x21}
      - {series: 'anomaly_active{signal="orders", detector="auto"}', values: 1x30}
      - {series: 'anomaly_episode_start_timestamp_seconds{signal="orders", detector="auto", kind="shift_down"}', values: 0x30}
    alert_rule_test:
      - {alertname: AnomalySustained, eval_time: 14m}
      - alertname: AnomalySustained
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, signal: orders}
            exp_annotations:
              summary: A series has been anomalous for 15 minutes.
              description: "orders fell and stayed low: 12 orders/s, where 1.5k orders/s was expected."
              page_url: http://localhost:10787/alert?signal=orders&
              dashboard_url: http://localhost:3000/d/anomaly-series?var-signal=orders&var-match=
              runbook_url: docs/alerts.md#anomalysustained

  - name: one anomalous step of an hour is not sustained
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_step_seconds{signal="orders"}', values: 3600x130}
      - {series: 'anomaly_score{signal="orders", detector="auto"}', values: 3x60 0.2x70}
      - {series: 'anomaly_active{signal="orders", detector="auto"}', values: 1x120 stale}
      - {series: 'anomaly_episode_start_timestamp_seconds{signal="orders", detector="auto", kind="dip"}', values: 0x120 stale}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="AnomalySustained", alertstate="firing"}[3h])', eval_time: 130m}

  - name: a series that is silent for 5 minutes is missing, and one that pauses is not
    interval: 1m
    input_series:
      - {series: 'anomaly_missing_seconds{signal="cpu", instance="gone"}', values: 120+60x10}
      - {series: 'anomaly_missing_seconds{signal="cpu", instance="rebooted"}', values: 120 180 240 stale}
    alert_rule_test:
      - {alertname: AnomalySeriesMissing, eval_time: 2m}
      - alertname: AnomalySeriesMissing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, signal: cpu, instance: gone}
            exp_annotations:
              summary: A series that reported steadily has gone silent.
              description: cpu of instance=gone has sent nothing for 7m 0s.
              page_url: http://localhost:10787/alert?instance=gone&signal=cpu&
              dashboard_url: http://localhost:3000/d/anomaly-series?var-signal=cpu&var-match=instance%3D%22gone%22%2C
              runbook_url: docs/alerts.md#anomalyseriesmissing

  - name: ten anomalies are widespread if they are a fair share of all series, or of one signal's
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_series{signal="cpu", state="scored"}', values: 100x19 40x4 100x19 100x4}
      - {series: 'anomaly_exporter_series{signal="disk", state="scored"}', values: 9000x44 100x4}
      - {series: 'anomaly_active{signal="disk", instance="0"}', values: 1x50}
      - {series: 'anomaly_active{signal="cpu", instance="0"}', values: 1x50}
      - {series: 'anomaly_active{signal="cpu", instance="1"}', values: 1x50}
      - {series: 'anomaly_active{signal="cpu", instance="2"}', values: 1x50}
      - {series: 'anomaly_active{signal="cpu", instance="3"}', values: 1x50}
      - {series: 'anomaly_active{signal="cpu", instance="4"}', values: 1x50}
      - {series: 'anomaly_active{signal="cpu", instance="5"}', values: 1x50}
      - {series: 'anomaly_active{signal="cpu", instance="6"}', values: 1x50}
      - {series: 'anomaly_active{signal="cpu", instance="7"}', values: 1x50}
      - {series: 'anomaly_active{signal="cpu", instance="8"}', values: 1x50}
      - {series: 'anomaly_active{signal="cpu", instance="9"}', values: 1x50}
    alert_rule_test:
      - {alertname: AnomalyWidespread, eval_time: 19m}
      - alertname: AnomalyWidespread
        eval_time: 20m
        exp_alerts: &widespread
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Many series are anomalous at once.
              description: "11 series are anomalous at once: 10 of cpu, 1 of disk."
              page_url: http://localhost:10787/
              dashboard_url: http://localhost:3000/d/anomaly-overview
              runbook_url: docs/alerts.md#anomalywidespread
      - {alertname: AnomalyWidespread, eval_time: 44m}
      - {alertname: AnomalyWidespread, eval_time: 45m, exp_alerts: *widespread}

  - name: all of a few series are not widespread
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_series{signal="cpu", state="scored"}', values: 1x5}
      - {series: 'anomaly_active{signal="cpu"}', values: 1x5}
    alert_rule_test:
      - {alertname: AnomalyWidespread, eval_time: 5m}

  - name: running out is one alert of its own, which says how long is left
    interval: 1m
    input_series:
      - {series: 'anomaly_active{signal="disk", instance="db-1", detector="limit"}', values: _x5 1x20 stale}
      - {series: 'anomaly_time_to_limit_seconds{signal="disk", instance="db-1"}', values: 90000x4 12013x4 0x4 stale}
    alert_rule_test:
      - {alertname: AnomalyRunningOut, eval_time: 4m}
      - alertname: AnomalyRunningOut
        eval_time: 6m
        exp_alerts:
          - exp_labels: &running_out {severity: warning, signal: disk, instance: db-1}
            exp_annotations:
              summary: A series will soon reach its limit.
              description: disk of instance=db-1 will reach its limit in about 3h 21m.
              page_url: &db_page http://localhost:10787/alert?instance=db-1&signal=disk&
              dashboard_url: &db_dashboard http://localhost:3000/d/anomaly-series?var-signal=disk&var-match=instance%3D%22db-1%22%2C
              runbook_url: docs/alerts.md#anomalyrunningout
      - alertname: AnomalyRunningOut
        eval_time: 12m
        exp_alerts:
          - exp_labels: *running_out
            exp_annotations:
              summary: A series will soon reach its limit.
              description: disk of instance=db-1 has reached its limit.
              page_url: *db_page
              dashboard_url: *db_dashboard
              runbook_url: docs/alerts.md#anomalyrunningout
      - alertname: AnomalyRunningOut
        eval_time: 20m
        exp_alerts:
          - exp_labels: *running_out
            exp_annotations:
              summary: A series will soon reach its limit.
              description: disk of instance=db-1 was heading for its limit.
              page_url: *db_page
              dashboard_url: *db_dashboard
              runbook_url: docs/alerts.md#anomalyrunningout
      - {alertname: AnomalyRunningOut, eval_time: 40m}
      - {alertname: AnomalyDetected, eval_time: 12m}
      - {alertname: AnomalySustained, eval_time: 24m}
