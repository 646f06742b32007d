# Alerts on anomaly-exporter's gauges, for Prometheus 2.42 or newer. docs/alerts.md explains each one.
#
# Aggregation drops the labels that differ between the exporter's replicas and pods,
# and keep_firing_for bridges a restart. Under vmalert, $labels also has alertname, alertgroup and severity.
groups:
  - name: anomalies
    rules:
      # The alert to route. It has the incident's severity, and the labels of each team that it concerns.
      - alert: AnomalyIncident
        expr: max without (anomaly_replica, anomaly_shard, pod_template_hash, controller_revision_hash) (anomaly_incident_active)
        keep_firing_for: 10m
        annotations:
          summary: An incident needs attention.
          description: >-
            {{- $info := printf "anomaly_incident_info{incident=%q}" $labels.incident }}
            {{- with printf "topk(1, timestamp(%[1]s)) or on () topk(1, max_over_time(timestamp(%[1]s)[15m:15s]))" $info | query }}
              {{- . | first | label "summary" }}
            {{- end }}
          page_url: http://localhost:10787/incident?id={{ urlquery $labels.incident }}
          dashboard_url: http://localhost:3000/d/anomaly-incident?var-incident={{ urlquery $labels.incident }}
          runbook_url: docs/alerts.md#anomalyincident

      # Alertmanager can mute an alert only by another that has the same labels. Route this one to nobody.
      - alert: AnomalyIncidentSeries
        expr: max without (anomaly_replica, anomaly_shard, pod_template_hash, controller_revision_hash) (anomaly_incident_series)
        keep_firing_for: 15m
        labels:
          severity: none
        annotations:
          summary: A series is part of an incident.
          description: This alert only mutes the other alerts of a series of {{ $labels.signal }}.
          dashboard_url: http://localhost:3000/d/anomaly-incident?var-incident={{ urlquery $labels.incident }}
          runbook_url: docs/alerts.md#anomalyincidentseries

      # Ten series or more of one team, which are 5% of all or a quarter of one signal's. A team is the signals that have
      # the same `labels`, or the series that have the same label `team`. The inner part counts them for each signal.
      # It comes early, so that Alertmanager has it before the alerts that it mutes.
      - alert: AnomalyWidespread
        expr: |-
          sum without (signal) (
            group without (unit, query, job, instance, namespace, pod, container, service, endpoint,
                anomaly_replica, pod_template_hash, controller_revision_hash) (anomaly_signal_info)
              * on (signal, team) group_left () count by (signal, team) (group without (detector, anomaly_replica) (anomaly_active))
            or on (signal, team) count by (signal, team) (group without (detector, anomaly_replica) (anomaly_active))
          ) >= 10 >= on () group_left () 0.05 * max(sum by (anomaly_replica) (anomaly_exporter_series{state="scored"}))
          or sum without (signal) (
            group without (unit, query, job, instance, namespace, pod, container, service, endpoint,
                anomaly_replica, pod_template_hash, controller_revision_hash) (anomaly_signal_info)
              * on (signal, team) group_left () count by (signal, team) (group without (detector, anomaly_replica) (anomaly_active))
            or on (signal, team) count by (signal, team) (group without (detector, anomaly_replica) (anomaly_active))
          ) and group without (signal) ((
            group without (unit, query, job, instance, namespace, pod, container, service, endpoint,
                anomaly_replica, pod_template_hash, controller_revision_hash) (anomaly_signal_info)
              * on (signal, team) group_left () count by (signal, team) (group without (detector, anomaly_replica) (anomaly_active))
            or on (signal, team) count by (signal, team) (group without (detector, anomaly_replica) (anomaly_active))
          ) >= 10 >= on (signal) group_left ()
            0.25 * max by (signal) (sum by (signal, anomaly_replica) (anomaly_exporter_series{state="scored"})))
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: Many series are anomalous at once.
          description: >-
            {{- $match := printf "team=%q" (index $labels "team") }}
            {{- range $label, $text := $labels }}
              {{- if not (match "^(alertname|alertgroup|severity)$" $label) }}{{ $match = printf "%s,%s=%q" $match $label $text }}{{ end }}
            {{- end }}
            {{- $value }} series are anomalous at once
            {{- range $rank, $signal := printf "sort_desc(topk(5, count by (signal) (group without (detector, anomaly_replica) (anomaly_active{%s}))))" $match | query }}
              {{- if $rank }},{{ else }}:{{ end }} {{ $signal.Value }} of {{ $signal.Labels.signal }}
            {{- end }}.
          page_url: http://localhost:10787/
          dashboard_url: http://localhost:3000/d/anomaly-overview
          runbook_url: docs/alerts.md#anomalywidespread

      - alert: AnomalyDetected
        expr: max without (detector, anomaly_replica, pod_template_hash, controller_revision_hash) (anomaly_active{detector!="limit"})
        keep_firing_for: 10m
        labels:
          severity: info
        annotations:
          summary: A series has left its normal behaviour.
          # An episode outlasts its anomalous steps, so the values are those of the latest such step.
          # A replica that has not reached it yet does not count.
          description: &series_description >-
            {{- $match := "" }}{{ $name := "" }}
            {{- range $label, $text := $labels }}
              {{- if and (match "^[a-zA-Z_][a-zA-Z0-9_]*$" $label) (not (match "^(alertname|alertgroup|severity)$" $label)) }}{{ $match = printf "%s%s=%q," $match $label $text }}{{ end }}
              {{- if not (match "^(signal|anomaly_.*key|alertname|alertgroup|severity)$" $label) }}{{ $name = printf "%s %s=%s" $name $label $text }}{{ end }}
            {{- end }}
            {{- $labels.signal }}{{ if $name }} of{{ $name }}{{ end }}
            {{- $kind := "" }}
            {{- with printf "anomaly_episode_start_timestamp_seconds{%skind!='running_out'}" $match | query }}{{ $kind = . | first | label "kind" }}{{ end }}
            {{- if eq $kind "spike" }} spiked
            {{- else if eq $kind "dip" }} dipped
            {{- else if eq $kind "shift_up" }} rose and stayed high
            {{- else if eq $kind "shift_down" }} fell and stayed low
            {{- else if eq $kind "noisy" }} became erratic
            {{- else if eq $kind "flat" }} stopped changing
            {{- else }} is anomalous{{ end }}
            {{- $flagged := printf "max by (anomaly_replica) (anomaly_score{%s}) > 1" $match }}
            {{- $latest := "avg(avg by (anomaly_replica) (%[1]s{%[2]s}) and %[3]s) or last_over_time(avg(avg by (anomaly_replica) (%[1]s{%[2]s}) and %[3]s)[30m:15s])" }}
            {{- $unit := "" }}
            {{- with printf "anomaly_signal_info{signal=%q}" $labels.signal | query }}{{ $unit = . | first | label "unit" }}{{ end }}
            {{- define "amount" }}
              {{- if eq .arg1 "ratio" }}{{ humanizePercentage .arg0 }}
              {{- else if eq .arg1 "seconds" }}{{ humanizeDuration .arg0 }}
              {{- else }}
                {{- if and (gt .arg0 -1.0) (lt .arg0 1.0) }}{{ printf "%.3g" .arg0 }}{{ else }}{{ humanize .arg0 }}{{ end }}
                {{- with .arg1 }} {{ . }}{{ end }}
              {{- end }}
            {{- end }}
            {{- with printf $latest "anomaly_value" $match $flagged | query }}: {{ template "amount" args (first . | value) $unit }}
              {{- with printf $latest "anomaly_expected" $match $flagged | query }}, where {{ template "amount" args (first . | value) $unit }} was expected{{ end }}
            {{- end }}.
          page_url: &page >-
            http://localhost:10787/alert?
            {{- range $label, $text := $labels }}
              {{- if not (match "^(alertname|alertgroup|severity)$" $label) }}{{ urlquery $label }}={{ urlquery $text }}&{{ end }}
            {{- end }}
          dashboard_url: &series_dashboard >-
            http://localhost:3000/d/anomaly-series?var-signal={{ urlquery $labels.signal }}&var-match=
            {{- range $label, $text := $labels }}
              {{- if and (not (match "^(signal|alertname|alertgroup|severity)$" $label)) (match "^[a-zA-Z_][a-zA-Z0-9_]*$" $label) }}{{ printf "%s=%q," $label $text | urlquery }}{{ end }}
            {{- end }}
          runbook_url: docs/alerts.md#anomalydetected

      # An episode stays open after the anomaly, so this tests the score. Pauses under 3 minutes are bridged,
      # and one anomalous step is never enough, however long the step.
      - alert: AnomalySustained
        expr: |-
          max without (detector, anomaly_replica, pod_template_hash, controller_revision_hash) (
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
          page_url: *page
          dashboard_url: *series_dashboard
          runbook_url: docs/alerts.md#anomalysustained

      - alert: AnomalyRunningOut
        expr: max without (detector, anomaly_replica, pod_template_hash, controller_revision_hash) (anomaly_active{detector="limit"})
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: A series will soon reach its limit.
          description: >-
            {{- $match := "" }}{{ $name := "" }}
            {{- range $label, $text := $labels }}
              {{- if and (match "^[a-zA-Z_][a-zA-Z0-9_]*$" $label) (not (match "^(alertname|alertgroup|severity)$" $label)) }}{{ $match = printf "%s%s=%q," $match $label $text }}{{ end }}
              {{- if not (match "^(signal|anomaly_.*key|alertname|alertgroup|severity)$" $label) }}{{ $name = printf "%s %s=%s" $name $label $text }}{{ end }}
            {{- end }}
            {{- $labels.signal }}{{ if $name }} of{{ $name }}{{ end }}
            {{- with printf "60 * ceil(min(anomaly_time_to_limit_seconds{%s}) / 60)" $match | query }}
              {{- $left := . | first | value }}
              {{- if eq $left 0.0 }} has reached its limit{{ else }} will reach its limit in about {{ humanizeDuration $left | reReplaceAll "( 0m)? 0s$" "" }}{{ end }}
            {{- else }} was heading for its limit{{ end }}.
          page_url: *page
          dashboard_url: *series_dashboard
          runbook_url: docs/alerts.md#anomalyrunningout

      - alert: AnomalyGroupDetected
        expr: max without (anomaly_replica, pod_template_hash, controller_revision_hash) (anomaly_group_active)
        keep_firing_for: 10m
        labels:
          severity: info
        annotations:
          summary: A group of series has left its normal behaviour.
          description: &group_description >-
            {{- $match := "" }}{{ $name := "" }}
            {{- range $label, $text := $labels }}
              {{- if and (match "^[a-zA-Z_][a-zA-Z0-9_]*$" $label) (not (match "^(alertname|alertgroup|severity)$" $label)) }}{{ $match = printf "%s%s=%q," $match $label $text }}{{ end }}
              {{- if not (match "^(group|anomaly_.*key|alertname|alertgroup|severity)$" $label) }}{{ $name = printf "%s %s=%s" $name $label $text }}{{ end }}
            {{- end }}Group {{ $labels.group }}{{ if $name }} of{{ $name }}{{ end }} is anomalous
            {{- $kind := "" }}
            {{- with printf "anomaly_group_episode_start_timestamp_seconds{%s}" $match | query }}{{ $kind = . | first | label "kind" }}{{ end }}
            {{- $count := printf "last_over_time(anomaly_group_responsible_members{%s}[30m])" $match }}{{ $who := "a member" }}
            {{- with printf "max(%s) > 1" $count | query }}{{ $who = . | first | value | printf "%.0f members" }}{{ end }}
            {{- if eq $kind "missing" }}: {{ $who }} went missing
            {{- else if eq $kind "flat" }}: {{ $who }} stopped changing
            {{- else if eq $kind "diverged" }}: {{ $who }} left the others
            {{- else if eq $kind "correlation" }}: its members move together differently
            {{- else if eq $kind "widespread" }}: many members are anomalous at once{{ end }}.
            {{- $shares := printf "anomaly_group_contribution{%[1]s} or (last_over_time(anomaly_group_contribution{%[1]s}[30m]) unless on () anomaly_group_contribution{%[1]s})" $match }}
            {{- range $rank, $member := printf "sort_desc(topk(3, max without (anomaly_replica, pod_template_hash, controller_revision_hash) (%s)))" $shares | query }}
              {{- if $rank }},{{ else }} Responsible:{{ end }} {{ $member.Labels.signal }}
              {{- range $label, $text := $member.Labels }}
                {{- if and (not (match "^(signal|anomaly_.*key)$" $label)) (not (index $labels $label)) }} {{ $label }}={{ $text }}{{ end }}
              {{- end }} ({{ humanizePercentage $member.Value }})
            {{- end }}
            {{- with printf "max(%s) - 3 > 0" $count | query }} and {{ . | first | value | printf "%.0f" }} more{{ end }}
          page_url: *page
          dashboard_url: &group_dashboard >-
            http://localhost:3000/d/anomaly-groups?var-group={{ urlquery $labels.group }}&var-match=
            {{- range $label, $text := $labels }}
              {{- if and (not (match "^(group|alertname|alertgroup|severity)$" $label)) (match "^[a-zA-Z_][a-zA-Z0-9_]*$" $label) }}{{ printf "%s=%q," $label $text | urlquery }}{{ end }}
            {{- end }}
          runbook_url: docs/alerts.md#anomalygroupdetected

      - alert: AnomalyGroupSustained
        expr: |-
          max without (anomaly_replica, pod_template_hash, controller_revision_hash) (
            max_over_time(anomaly_group_score[3m]) > 1
            and anomaly_group_active
            unless ignoring (kind) (
              time() - anomaly_group_episode_start_timestamp_seconds
                < on (group) group_left () max by (group) (anomaly_exporter_group_step_seconds)))
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: A group of series has been anomalous for 15 minutes.
          description: *group_description
          page_url: *page
          dashboard_url: *group_dashboard
          runbook_url: docs/alerts.md#anomalygroupsustained

      - alert: AnomalySeriesMissing
        expr: max without (anomaly_replica, pod_template_hash, controller_revision_hash) (anomaly_missing_seconds) >= 300
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: A series that reported steadily has gone silent.
          description: >-
            {{- $name := "" }}
            {{- range $label, $text := $labels }}
              {{- if not (match "^(signal|anomaly_.*key|alertname|alertgroup|severity)$" $label) }}{{ $name = printf "%s %s=%s" $name $label $text }}{{ end }}
            {{- end }}
            {{- $labels.signal }}{{ if $name }} of{{ $name }}{{ end }}
            has sent nothing for {{ humanizeDuration $value }}.
          page_url: *page
          dashboard_url: *series_dashboard
          runbook_url: docs/alerts.md#anomalyseriesmissing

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
            time() - anomaly_exporter_last_success_timestamp_seconds > anomaly_exporter_step_seconds + 120)
          and sum by (cluster, job, signal) (increase(anomaly_exporter_query_errors_total[15m])) > 0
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

      # While history is read the lag is large too, but it shrinks.
      - alert: AnomalyExporterFallingBehind
        expr: |-
          max by (cluster, job, signal) (
            anomaly_exporter_lag_seconds > 300 and delta(anomaly_exporter_lag_seconds[15m]) >= 0)
          unless sum by (cluster, job, signal) (increase(anomaly_exporter_query_errors_total[15m])) > 0
        for: 15m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: anomaly-exporter cannot keep up.
          description: Scoring of {{ $labels.signal }} is {{ humanizeDuration $value }} behind and not catching up, although no query fails.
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
        expr: max without (anomaly_replica) (sum by (cluster, job, signal, anomaly_replica) (anomaly_exporter_series{state="refused"})) > 0
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: A signal has more series than its limit.
          description: "{{ $value }} series of {{ $labels.signal }} are not watched, because it has reached max_series."
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexporterseriesrefused

      - alert: AnomalyExporterGroupRefused
        expr: max without (anomaly_replica) (sum by (cluster, job, group, anomaly_replica) (anomaly_exporter_groups{state="refused"})) > 0
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: A group has more members than its limit.
          description: "{{ $value }} of the groups named {{ $labels.group }} are too large to be scored."
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexportergrouprefused

      - alert: AnomalyExporterLabelsOverwritten
        expr: group by (cluster, job) (anomaly_exporter_label_probe{job!=""} and on (job, instance) up)
        for: 10m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: Prometheus overwrites the labels of anomaly-exporter's gauges.
          description: The scrape job {{ $labels.job }} lacks honor_labels, so anomalies name the exporter instead of their source.
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexporterlabelsoverwritten

      - alert: AnomalyExporterReloadFailed
        expr: min by (cluster, job) (anomaly_exporter_config_last_reload_successful) == 0
        for: 10m
        keep_firing_for: 5m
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

      # The counter first appears with the first error, which increase() does not see.
      - alert: AnomalyExporterTrainingFailed
        expr: |-
          group by (cluster, job, signal, detector) (
            increase(anomaly_exporter_training_errors_total[2h]) > 0
            or (anomaly_exporter_training_errors_total > 0 unless anomaly_exporter_training_errors_total offset 2h))
        keep_firing_for: 10m
        labels:
          severity: info
        annotations:
          summary: A detector could not be trained.
          description: Training {{ $labels.detector }} for {{ $labels.signal }} failed in the last 2 hours. Its previous model, if it has one, stays in use.
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexportertrainingfailed

      - alert: AnomalyExporterRemoteWriteDropping
        expr: sum by (cluster, job, reason) (increase(anomaly_exporter_remote_write_dropped_samples_total[10m])) > 0
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: anomaly-exporter loses samples that it should send by remote write.
          description: "Remote write from {{ $labels.job }} has dropped {{ humanize $value }} samples in 10 minutes (reason: {{ $labels.reason }})."
          dashboard_url: *health_dashboard
          runbook_url: docs/alerts.md#anomalyexporterremotewritedropping
