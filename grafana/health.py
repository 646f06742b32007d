"""The dashboard of the exporter's own health."""

from grafana.parts import Json, colored, dashboard, graph, red_from, row, stat, variable

_TARGET = '{job=~"$job", instance=~"$instance"}'
_STATES = colored(scored="green", learning="blue", silent="orange", refused="red")
_MODEL = "{{signal}} {{detector}}"


def _own(name: str) -> str:
    return f"anomaly_exporter_{name}{_TARGET}"


def _rate(name: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({_own(name)}[$__rate_interval]))"


def _count(name: str, by: str = "") -> str:
    return f"sum by ({by}) (increase({_own(name)}[$__rate_interval]))"


def _mean(name: str) -> str:
    return f"{_rate(f'{name}_sum', 'signal')} / ({_rate(f'{name}_count', 'signal')} > 0)"


def _summary() -> list[Json]:
    series = (
        'max(sum by (anomaly_replica) (anomaly_exporter_series{{job=~"$job", instance=~"$instance", state="{}"}}))'
    ).format
    reloads = {"0": {"text": "Loaded"}, "1": {"text": "Refused"}}
    return [
        stat("Exporters", "Exporters that Prometheus can scrape.", f"count({_own('build_info')})"),
        stat(
            "Configuration",
            "Whether the last reload was accepted.",
            f"1 - min({_own('config_last_reload_successful')})",
            thresholds=red_from(1),
            mappings=[{"type": "value", "options": reloads}],
        ),
        stat("Signals", "Queries that are being watched.", f"count(group by (signal) ({_own('step_seconds')}))"),
        stat("History read", "The mean of all signals.", f"avg({_own('warmup_progress_ratio')})", unit="percentunit"),
        stat("Scored series", "Series that have a score.", series("scored")),
        stat("Refused series", "Series beyond max_series.", series("refused"), thresholds=red_from(1)),
    ]


def _signals() -> list[Json]:
    by_signal = "{{signal}}"
    age = f"max by (signal) (time() - ({_own('last_success_timestamp_seconds')} > 0))"
    return [
        row("Signals"),
        graph(
            "Series by state",
            "Learning series are too new to score. Silent ones sent nothing at the last step.",
            {"{{state}}": f"max by (state) (sum by (state, anomaly_replica) ({_own('series')}))"},
            styles=_STATES,
            stacked=True,
            decimals=0,
        ),
        graph("Time since a query succeeded", "Normally at most one step.", {by_signal: age}, unit="s"),
        graph(
            "Lag",
            "How long the next step has been overdue. It is large while history is read.",
            {by_signal: f"max by (signal) ({_own('lag_seconds')})"},
            unit="s",
        ),
        graph(
            "Failed queries",
            "The exporter's page and its log give the full message.",
            {"{{signal}}: {{reason}}": f"{_count('query_errors_total', 'signal, reason')} > 0"},
            noValue="None",
        ),
        graph("Query time", "Mean time to query and decode.", {by_signal: _mean("query_duration_seconds")}, unit="s"),
        graph("Scoring time", "Mean time to score a reply.", {by_signal: _mean("step_duration_seconds")}, unit="s"),
    ]


def _process() -> list[Json]:
    ours = f"and on (job, instance) {_own('build_info')}"
    return [
        row("Process"),
        graph(
            "CPU",
            "In cores. Training runs in another process, and is not included.",
            {"{{instance}}": f"rate(process_cpu_seconds_total{_TARGET}[$__rate_interval]) {ours}"},
        ),
        graph(
            "Memory",
            "Resident memory.",
            {"{{instance}}": f"process_resident_memory_bytes{_TARGET} {ours}"},
            unit="bytes",
        ),
        graph("Samples read", "Per second, history included.", {"{{signal}}": _rate("samples_total", "signal")}),
        graph(
            "Groups by state",
            "Refused groups have too many members.",
            {"{{state}}": f"max by (state) (sum by (state, anomaly_replica) ({_own('groups')}))"},
            styles=_STATES,
            stacked=True,
            decimals=0,
            noValue="No groups",
        ),
        graph(
            "State saves",
            "With --storage.path, state is saved every 5 minutes.",
            {"Saved": _count("state_saves_total"), "Failed": _count("state_save_errors_total")},
            styles=colored(Saved="green", Failed="red"),
            noValue="No storage",
        ),
        graph(
            "Remote write",
            "Samples per second.",
            {
                "Sent": _rate("remote_write_sent_samples_total"),
                "Dropped: {{reason}}": _rate("remote_write_dropped_samples_total", "reason"),
            },
            noValue="Not configured",
        ),
    ]


def _training() -> list[Json]:
    unused = "No trained detectors"
    return [
        row("Training"),
        graph(
            "Model age",
            "Time since the last step that the newest model has seen.",
            {_MODEL: f"max by (signal, detector) ({_own('model_age_seconds')})"},
            unit="s",
            noValue=unused,
        ),
        graph(
            "Training time",
            "How long the last run took.",
            {_MODEL: f"max by (signal, detector) ({_own('training_duration_seconds')})"},
            unit="s",
            noValue=unused,
        ),
        graph(
            "Models fitted",
            "Since the exporter started. A rejected or failed model is not used.",
            {"{{detector}} {{result}}": f"sum by (detector, result) ({_own('training_models_total')})"},
            decimals=0,
            noValue=unused,
        ),
    ]


def health() -> Json:
    variables = [
        variable("job", "Job", "label_values(anomaly_exporter_build_info, job)", multi=True),
        variable(
            "instance", "Instance", 'label_values(anomaly_exporter_build_info{job=~"$job"}, instance)', multi=True
        ),
    ]
    panels = [*_summary(), *_signals(), *_process(), *_training()]
    return dashboard("anomaly-health", "Exporter health", variables, panels, refresh="1m")
