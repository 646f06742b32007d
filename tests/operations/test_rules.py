"""The alert rules, under promtool."""

import pytest
import yaml

from exporter.demo.prometheus import series_text
from tests.stack import ROOT, promtool

RULE_FILE = ROOT / "rules/alerts.yml"
RULES = [rule for group in yaml.safe_load(RULE_FILE.read_text())["groups"] for rule in group["rules"]]
TEST_FILES = sorted(ROOT.glob("rules/tests/*.yml"))
FIRING = 'ALERTS{alertstate="firing"}'


def expect(folder, series, query, minute, samples):
    """Has promtool run the rules over `series`, a value a minute, and compare the query's result with `samples`."""
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": f"{minute}m", "exp_samples": samples}],
    }
    (folder / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULE_FILE)], "tests": [test]}))
    promtool("test", "rules", folder / "test.yml")


@pytest.mark.parametrize("version", [2, 3])
def test_promtool_accepts_the_rules_and_their_tests_pass(version):
    promtool("check", "rules", "--lint-fatal", RULE_FILE, version=version)
    promtool("test", "rules", *TEST_FILES, version=version)


def test_every_alert_is_tested_for_silence_and_for_firing():
    tests = [test for file in TEST_FILES for test in yaml.safe_load(file.read_text())["tests"]]
    tested = {(case["alertname"], "exp_alerts" in case) for test in tests for case in test.get("alert_rule_test", ())}
    assert tested == {(rule["alert"], fires) for rule in RULES for fires in (False, True)}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_an_alert_links_to_its_runbook_section_and_a_dashboard(rule):
    page, anchor = rule["annotations"]["runbook_url"].split("#")
    assert anchor == rule["alert"].lower()
    assert f"### {rule['alert']}\n" in (ROOT / page).read_text()
    assert "/d/anomaly-" in rule["annotations"]["dashboard_url"]


@pytest.mark.parametrize("step", [1, 60, 900, 3600, 86400])
def test_a_healthy_install_is_silent_at_any_step(tmp_path, step):
    warmup = 40
    minutes = range(warmup + step // 60 + 60)
    values = {
        "build_info": lambda minute: 1,
        "config_last_reload_successful": lambda minute: 1,
        "signal_required": lambda minute: 1,
        "step_seconds": lambda minute: step,
        "query_errors_total": lambda minute: int(minute > 50),
        "warmup_progress_ratio": lambda minute: min(minute / warmup, 1),
        "lag_seconds": lambda minute: max(warmup - minute, 0) * 30_000,
        "last_success_timestamp_seconds": lambda minute: minute * 60 - max(minute - warmup, 0) * 60 % step,
        "series": lambda minute: 20 if minute >= warmup else "_",
    }
    series = {
        series_text(
            f"anomaly_exporter_{name}", {"signal": "cpu"} | ({"state": "scored"} if name == "series" else {})
        ): (" ".join(str(value(minute)) for minute in minutes))
        for name, value in values.items()
    }
    expect(tmp_path, series, f"count_over_time({FIRING}[7d])", minutes[-1], [])


def test_alerts_hold_while_the_exporter_restarts_under_a_new_pod_name(tmp_path):
    health = {
        "config_last_reload_successful": ({}, 0),
        "label_probe": ({}, 1),
        "series": ({"signal": "cpu", "state": "refused"}, 5),
        "groups": ({"group": "web", "state": "refused"}, 1),
        "step_seconds": ({"signal": "disk"}, 60),
        "last_success_timestamp_seconds": ({"signal": "disk"}, 0),
        "query_errors_total": ({"signal": "disk"}, "0+2"),
        "state_save_errors_total": ({}, "0+1"),
        "build_info": ({}, 1),
    }
    series = {}
    for pod, before, after in ("old", "", " stale"), ("new", "_x34 ", ""):
        target = {"job": "anomaly-exporter", "instance": pod, "pod": pod, "pod_template_hash": pod}
        series[series_text("up", target)] = f"{before}1x30{after}"
        for name, (labels, value) in health.items():
            series[series_text(f"anomaly_exporter_{name}", target | labels)] = f"{before}{value}x30{after}"
        # The gauges return only when history has been read again.
        values = "600x30 stale" if pod == "old" else "_x39 600x30"
        for name in "active", "score", "missing_seconds", "group_active", "group_score":
            series[series_text(f"anomaly_{name}", {"signal": "cpu", "pod_template_hash": pod})] = values
    alerts = "Detected Sustained GroupDetected GroupSustained SeriesMissing ExporterReloadFailed ExporterSeriesRefused"
    alerts += " ExporterGroupRefused ExporterQueriesFailing ExporterStateNotSaved ExporterLabelsOverwritten"
    unbroken = [{"labels": f'{{alertname="Anomaly{name}"}}', "value": 35} for name in alerts.split()]
    expect(tmp_path, series, f"max by (alertname) (count_over_time({FIRING}[34m30s]))", 60, unbroken)
