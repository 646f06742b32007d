# Alerts on anomaly-exporter's gauges, for Prometheus 2.42 or newer. docs/alerts.md explains each one.
#
# Aggregation drops the labels that change when the exporter's pod does, and keep_firing_for bridges its restart.
groups:
  - name: anomalies
    rules:
      - alert: AnomalyDetected
        expr: max without (detector, pod_template_hash, controller_revision_hash) (anomaly_active)
        keep_firing_for: 10m
        labels:
          severity: info
        annotations:
          summary: A series has left its normal behaviour.
          # An episode outlasts its anomalous steps, so the values are those of the latest such step.
          description: &series_description >-
            {{- $match := "" }}{{ $name := "" }}
            {{- range $label, $text := $labels }}
              {{- if match "^[a-zA-Z_][a-zA-Z0-9_]*$" $label }}{{ $match = printf "%s%s=%q," $match $label $text }}{{ end }}
              {{- if ne $label "signal" }}{{ $name = printf "%s %s=%s" $name $label $text }}{{ end }}
            {{- end }}
            {{- $labels.signal }}{{ if $name }} of{{ $name }}{{ end }}
            {{- $kind := "" }}
            {{- with printf "anomaly_episode_start_timestamp_seconds{%s}" $match | query }}{{ $kind = . | first | label "kind" }}{{ end }}
            {{- if eq $kind "spike" }} spiked
            {{- else if eq $kind "dip" }} dipped
            {{- else if eq $kind "shift_up" }} rose and stayed high
            {{- else if eq $kind "shift_down" }} fell and stayed low
            {{- else if eq $kind "noisy" }} became erratic
            {{- else if eq $kind "flat" }} stopped changing
            {{- else }} is anomalous{{ end }}
            {{- $flagged := printf "max(anomaly_score{%s}) > 1" $match }}
            {{- $latest := "(avg(%[1]s{%[2]s}) and %[3]s) or last_over_time((avg(%[1]s{%[2]s}) and %[3]s)[30m:15s])" }}
            {{- $unit := "" }}
            {{- with printf "anomaly_signal_info{signal=%q}" $labels.signal | query }}{{ $unit = . | first | label "unit" }}{{ end }}
            {{- define "amount" }}
              {{- if eq .arg1 "ratio" }}{{ humanizePercentage .arg0 }}
              {{- else }}{{ humanize .arg0 }}{{ with .arg1 }} {{ . }}{{ end }}{{ end }}
            {{- end }}
            {{- with printf $latest "anomaly_value" $match $flagged | query }}: {{ template "amount" args (first . | value) $unit }}
              {{- with printf $latest "anomaly_expected" $match $flagged | query }}, where {{ template "amount" args (first . | value) $unit }} was expected{{ end }}
            {{- end }}.
          dashboard_url: &series_dashboard >-
            http://localhost:3000/d/anomaly-series?var-signal={{ urlquery $labels.signal }}
            {{- range $label, $text := $labels }}
              {{- if ne $label "signal" }}&var-filters={{ printf "%s|=|%s" $label (reReplaceAll "[|]" "__gfp__" $text) | urlquery }}{{ end }}
            {{- end }}
          runbook_url: docs/alerts.md#anomalydetected

      # An episode stays open after the anomaly, so this tests the score. Pauses under 3 minutes are bridged,
      # and one anomalous step is never enough, however long the step.
      - alert: AnomalySustained
        expr: |-
          max without (detector, pod_template_hash, controller_revision_hash) (
            max_over_time(anomaly_score[3m]) > 1
            and anomaly_active
            unless ignoring (kind) (
              time() - anomaly_episode_start_timestamp_seconds
                < on (signal) group_left () max by (signal) (anomaly_exporter_step_seconds)))
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: A series has been anomalous for 15 minutes.
          description: *series_description
          dashboard_url: *series_dashboard
          runbook_url: docs/alerts.md#anomalysustained

      - alert: AnomalyGroupDetected
        expr: max without (pod_template_hash, controller_revision_hash) (anomaly_group_active)
        keep_firing_for: 10m
        labels:
          severity: info
        annotations:
          summary: A group of series has left its normal behaviour.
          description: &group_description >-
            {{- $match := "" }}{{ $name := "" }}
            {{- range $label, $text := $labels }}
              {{- if match "^[a-zA-Z_][a-zA-Z0-9_]*$" $label }}{{ $match = printf "%s%s=%q," $match $label $text }}{{ end }}
              {{- if ne $label "group" }}{{ $name = printf "%s %s=%s" $name $label $text }}{{ end }}
            {{- end }}Group {{ $labels.group }}{{ if $name }} of{{ $name }}{{ end }} is anomalous
            {{- with printf "anomaly_group_episode_start_timestamp_seconds{%s}" $match | query }} ({{ . | first | label "kind" | reReplaceAll "_" " " }}){{ end }}.
            {{- $shares := printf "anomaly_group_contribution{%[1]s} or (last_over_time(anomaly_group_contribution{%[1]s}[30m]) unless on () anomaly_group_contribution{%[1]s})" $match }}
            {{- range $rank, $member := printf "sort_desc(topk(3, max without (pod_template_hash, controller_revision_hash) (%s)))" $shares | query }}
              {{- if $rank }},{{ else }} Responsible:{{ end }} {{ $member.Labels.signal }}
              {{- range $label, $text := $member.Labels }}
                {{- if and (ne $label "signal") (not (index $labels $label)) }} {{ $label }}={{ $text }}{{ end }}
              {{- end }} ({{ humanizePercentage $member.Value }})
            {{- end }}
          dashboard_url: &group_dashboard >-
            http://localhost:3000/d/anomaly-groups?var-group={{ urlquery $labels.group }}
            {{- range $label, $text := $labels }}
              {{- if ne $label "group" }}&var-filters={{ printf "%s|=|%s" $label (reReplaceAll "[|]" "__gfp__" $text) | urlquery }}{{ end }}
            {{- end }}
          runbook_url: docs/alerts.md#anomalygroupdetected

      - alert: AnomalyGroupSustained
        expr: |-
          max without (pod_template_hash, controller_revision_hash) (
            max_over_time(anomaly_group_score[3m]) > 1 and anomaly_group_active)
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: A group of series has been anomalous for 15 minutes.
          description: *group_description
          dashboard_url: *group_dashboard
          runbook_url: docs/alerts.md#anomalygroupsustained

      - alert: AnomalySeriesMissing
        expr: max without (pod_template_hash, controller_revision_hash) (anomaly_missing_seconds) >= 300
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: A series that reported steadily has gone silent.
          description: >-
            {{ $labels.signal }}{{ if gt (len $labels) 1 }} of{{ end }}
            {{- range $label, $text := $labels }}{{ if ne $label "signal" }} {{ $label }}={{ $text }}{{ end }}{{ end }}
            has sent nothing for {{ humanizeDuration $value }}.
          dashboard_url: *series_dashboard
          runbook_url: docs/alerts.md#anomalyseriesmissing

      # Ten series or more, which are 5% of all or a quarter of one signal's.
      - alert: AnomalyWidespread
        expr: |-
          count(group without (detector) (anomaly_active)) >= 10
          and on () (
            count(group without (detector) (anomaly_active)) >= 0.05 * sum(anomaly_exporter_series{state="scored"})
            or (count by (signal) (group without (detector) (anomaly_active)) >= 10)
              >= 0.25 * sum by (signal) (anomaly_exporter_series{state="scored"}))
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: Many series are anomalous at once.
          description: >-
            {{ $value }} series are anomalous at once
            {{- range $rank, $signal := query "sort_desc(topk(5, count by (signal) (group without (detector) (anomaly_active))))" }}
              {{- if $rank }},{{ else }}:{{ end }} {{ $signal.Value }} of {{ $signal.Labels.signal }}
            {{- end }}.
          dashboard_url: http://localhost:3000/d/anomaly-overview
          runbook_url: docs/alerts.md#anomalywidespread

  - name: anomaly-exporter
    rules:
      - alert: AnomalyExporterDown
        expr: |-
          group(
            up{job=~".*anomaly-exporter.*"} == 0
            or (up == 0 and on (job, instance) last_over_time(anomaly_exporter_build_info[1d]))
            or absent(anomaly_exporter_build_info))
        for: 5m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: anomaly-exporter is not being scraped.
          description: Prometheus has had no metrics from anomaly-exporter, or from one of its shards, for 5 minutes. Anomalies go unnoticed.
          dashboard_url: &health_dashboard http://localhost:3000/d/anomaly-health
          runbook_url: docs/alerts.md#anomalyexporterdown

      - alert: AnomalyExporterQueriesFailing
        expr: |-
          max by (cluster, job, signal) (
            time() - anomaly_exporter_last_success_timestamp_seconds > 2 * anomaly_exporter_step_seconds + 120)
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: anomaly-exporter cannot read a signal.
          description: >-
            No query for {{ $labels.signal }} has succeeded
            {{ if gt $value 1e9 }}since the exporter started{{ else }}for {{ humanizeDuration $value }}{{ end }}
            {{- with printf "topk(1, increase(anomaly_exporter_query_errors_total{signal=%q}[15m]) > 0)" $labels.signal | query }}
            (reason: {{ . | first | label "reason" }}){{ end }}, so it is not scored.
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexporterqueriesfailing

      - alert: AnomalyExporterFallingBehind
        expr: |-
          max by (cluster, job, signal) (
            anomaly_exporter_lag_seconds > 3 * anomaly_exporter_step_seconds + 600
            and anomaly_exporter_warmup_progress_ratio == 1
            and time() - anomaly_exporter_last_success_timestamp_seconds < anomaly_exporter_step_seconds + 120)
        for: 15m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: anomaly-exporter cannot keep up.
          description: Scoring of {{ $labels.signal }} is {{ humanizeDuration $value }} behind, although its queries succeed.
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexporterfallingbehind

      - alert: AnomalyExporterSignalEmpty
        expr: |-
          sum by (cluster, job, signal) (anomaly_exporter_series{state=~"scored|learning"}) == 0
          and max by (cluster, job, signal) (anomaly_exporter_signal_required) == 1
          and min by (cluster, job, signal) (anomaly_exporter_warmup_progress_ratio) == 1
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: A signal has no data.
          description: The query of {{ $labels.signal }} has returned no series for 10 minutes.
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexportersignalempty

      - alert: AnomalyExporterSeriesRefused
        expr: sum by (cluster, job, signal) (anomaly_exporter_series{state="refused"}) > 0
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: A signal has more series than its limit.
          description: "{{ $value }} series of {{ $labels.signal }} are not watched, because it has reached max_series."
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexporterseriesrefused

      - alert: AnomalyExporterReloadFailed
        expr: min by (cluster, job) (anomaly_exporter_config_last_reload_successful) == 0
        for: 10m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: anomaly-exporter refused its new configuration.
          description: The configuration of {{ $labels.job }} has an error. The previous one is still in use, and a restart would fail.
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexporterreloadfailed

      - alert: AnomalyExporterStateNotSaved
        expr: sum by (cluster, job) (increase(anomaly_exporter_state_save_errors_total[12m])) > 0
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: anomaly-exporter cannot save what it has learned.
          description: Saving the state of {{ $labels.job }} keeps failing. Scoring goes on, but a restart would read history again.
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexporterstatenotsaved
