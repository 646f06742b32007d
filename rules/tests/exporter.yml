rule_files: [../alerts.yml]
tests:
  - name: the exporter restarts, and later vanishes
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_build_info{job="ae"}', values: 1x4 stale _x2 1x11 stale}
    alert_rule_test:
      - {alertname: AnomalyExporterDown, eval_time: 7m}
      - {alertname: AnomalyExporterDown, eval_time: 24m}
      - alertname: AnomalyExporterDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: anomaly-exporter is not being scraped.
              description: Prometheus has had no metrics from anomaly-exporter, or from one of its shards, for 5 minutes. Anomalies go unnoticed.
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexporterdown

  - name: one shard is down, under any job name, and other targets do not count
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_build_info{job="ae", instance="0"}', values: 1x30}
      - {series: 'anomaly_exporter_build_info{job="ae", instance="1"}', values: 1x9 stale}
      - {series: 'up{job="ae", instance="1"}', values: 1x9 0x20}
      - {series: 'up{job="ae", instance="other"}', values: 0x30}
    alert_rule_test:
      - {alertname: AnomalyExporterDown, eval_time: 14m}
      - alertname: AnomalyExporterDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: anomaly-exporter is not being scraped.
              description: Prometheus has had no metrics from anomaly-exporter, or from one of its shards, for 5 minutes. Anomalies go unnoticed.
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexporterdown

  - name: queries begin to fail
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_step_seconds{job="ae", signal="cpu"}', values: 60x40}
      - {series: 'anomaly_exporter_last_success_timestamp_seconds{job="ae", signal="cpu"}', values: 0+60x9 540x30}
      - {series: 'anomaly_exporter_query_errors_total{job="ae", signal="cpu", reason="timeout"}', values: 0x9 1+1x30}
    alert_rule_test:
      - {alertname: AnomalyExporterQueriesFailing, eval_time: 20m}
      - alertname: AnomalyExporterQueriesFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: ae, signal: cpu}
            exp_annotations:
              summary: anomaly-exporter cannot read a signal.
              description: "No query for cpu has succeeded for 16m 0s (reason: timeout), so it is not scored."
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexporterqueriesfailing

  - name: a signal that waits for its turn at history is not failing
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_step_seconds{job="ae", signal="cpu"}', values: 60x40}
      - {series: 'anomaly_exporter_last_success_timestamp_seconds{job="ae", signal="cpu"}', values: 1x40}
      - {series: 'anomaly_exporter_query_errors_total{job="ae", signal="cpu", reason="timeout"}', values: 0x40}
    alert_rule_test:
      - {alertname: AnomalyExporterQueriesFailing, eval_time: 40m}

  - name: the lag shrinks during warm-up, and later grows
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_lag_seconds{job="ae", signal="cpu"}', values: 1200000-30000x40 0+30x60}
    alert_rule_test:
      - {alertname: AnomalyExporterFallingBehind, eval_time: 39m}
      - {alertname: AnomalyExporterFallingBehind, eval_time: 60m}
      - alertname: AnomalyExporterFallingBehind
        eval_time: 81m
        exp_alerts:
          - exp_labels: {severity: warning, job: ae, signal: cpu}
            exp_annotations:
              summary: anomaly-exporter cannot keep up.
              description: Scoring of cpu is 20m 0s behind and not catching up, although no query fails.
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexporterfallingbehind

  - name: a whole signal goes absent, and one that may be empty stays quiet
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_series{job="ae", signal="cpu", state="scored"}', values: 50x14 0x15}
      - {series: 'anomaly_exporter_series{job="ae", signal="cpu", state="silent"}', values: 0x14 50x15}
      - {series: 'anomaly_exporter_signal_required{job="ae", signal="cpu"}', values: 1x30}
      - {series: 'anomaly_exporter_warmup_progress_ratio{job="ae", signal="cpu"}', values: 1x30}
      - {series: 'anomaly_exporter_series{job="ae", signal="errors", state="scored"}', values: 0x30}
      - {series: 'anomaly_exporter_signal_required{job="ae", signal="errors"}', values: 0x30}
      - {series: 'anomaly_exporter_warmup_progress_ratio{job="ae", signal="errors"}', values: 1x30}
    alert_rule_test:
      - {alertname: AnomalyExporterSignalEmpty, eval_time: 24m}
      - alertname: AnomalyExporterSignalEmpty
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: ae, signal: cpu}
            exp_annotations:
              summary: A signal has no data.
              description: The query of cpu has returned no series for 10 minutes.
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexportersignalempty

  - name: series are refused
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_series{job="ae", signal="cpu", state="refused"}', values: 0x19 250x20}
    alert_rule_test:
      - {alertname: AnomalyExporterSeriesRefused, eval_time: 34m}
      - alertname: AnomalyExporterSeriesRefused
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: ae, signal: cpu}
            exp_annotations:
              summary: A signal has more series than its limit.
              description: 250 series of cpu are not watched, because it has reached max_series.
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexporterseriesrefused

  - name: a group is refused
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_groups{job="ae", group="web", state="refused"}', values: 0x19 2x20}
    alert_rule_test:
      - {alertname: AnomalyExporterGroupRefused, eval_time: 34m}
      - alertname: AnomalyExporterGroupRefused
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: ae, group: web}
            exp_annotations:
              summary: A group has more members than its limit.
              description: 2 of the groups named web are too large to be scored.
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexportergrouprefused

  - name: honor_labels is switched off
    interval: 1m
    input_series:
      - {series: 'up{job="ae", instance="0"}', values: 1x30}
      - {series: 'anomaly_exporter_label_probe{instance="0"}', values: 1x14 stale}
      - {series: 'anomaly_exporter_label_probe{job="ae", instance="0"}', values: _x15 1x15}
    alert_rule_test:
      - {alertname: AnomalyExporterLabelsOverwritten, eval_time: 24m}
      - alertname: AnomalyExporterLabelsOverwritten
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: ae}
            exp_annotations:
              summary: Prometheus overwrites the labels of anomaly-exporter's gauges.
              description: The scrape job ae lacks honor_labels, so anomalies name the exporter instead of their source.
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexporterlabelsoverwritten

  - name: a bad configuration is mended at once, and the next is not
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_config_last_reload_successful{job="ae"}', values: 0x4 1x9 0x15}
    alert_rule_test:
      - {alertname: AnomalyExporterReloadFailed, eval_time: 24m}
      - alertname: AnomalyExporterReloadFailed
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: ae}
            exp_annotations:
              summary: anomaly-exporter refused its new configuration.
              description: The configuration of ae has an error. The previous one is still in use, and a restart would fail.
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexporterreloadfailed

  - name: one save fails, and later all do
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_state_save_errors_total{job="ae"}', values: 0 1x28 2x4 3x4 4x4 5x4}
    alert_rule_test:
      - {alertname: AnomalyExporterStateNotSaved, eval_time: 17m}
      - {alertname: AnomalyExporterStateNotSaved, eval_time: 44m}
      - alertname: AnomalyExporterStateNotSaved
        eval_time: 46m
        exp_alerts:
          - exp_labels: {severity: warning, job: ae}
            exp_annotations:
              summary: anomaly-exporter cannot save what it has learned.
              description: Saving the state of ae keeps failing. Scoring goes on, but a restart would read history again.
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexporterstatenotsaved

  - name: training fails once
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_training_errors_total{job="ae", signal="cpu", detector="cnn", reason="timeout"}', values: _x5 1x150}
    alert_rule_test:
      - {alertname: AnomalyExporterTrainingFailed, eval_time: 4m}
      - {alertname: AnomalyExporterTrainingFailed, eval_time: 140m}
      - alertname: AnomalyExporterTrainingFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: info, job: ae, signal: cpu, detector: cnn}
            exp_annotations:
              summary: A detector could not be trained.
              description: Training cnn for cpu failed in the last 2 hours. Its previous model, if it has one, stays in use.
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexportertrainingfailed

  - name: remote write drops one request, and later all
    interval: 1m
    input_series:
      - {series: 'anomaly_exporter_remote_write_dropped_samples_total{job="ae", reason="rejected"}', values: 0 100x28 200+100x30}
    alert_rule_test:
      - {alertname: AnomalyExporterRemoteWriteDropping, eval_time: 17m}
      - {alertname: AnomalyExporterRemoteWriteDropping, eval_time: 44m}
      - alertname: AnomalyExporterRemoteWriteDropping
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, job: ae, reason: rejected}
            exp_annotations:
              summary: anomaly-exporter loses samples that it should send by remote write.
              description: "Remote write from ae has dropped 1k samples in 10 minutes (reason: rejected)."
              dashboard_url: http://localhost:3000/d/anomaly-health
              runbook_url: docs/alerts.md#anomalyexporterremotewritedropping
