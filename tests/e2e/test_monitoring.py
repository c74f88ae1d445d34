"""The Grafana dashboard and the alert rules in deploy/monitoring."""

import json
import re
import subprocess

import yaml

from harness import ROOT, Reply, eventually
from hosting import Host, echo

FOLDER = ROOT / "deploy/monitoring"
RULES = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((FOLDER / "dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
SERIES = r"\b(?:eddy|input|processor|output)_\w+"
# Prometheus adds the first two, and `eddy serve` the third.
OUTER_LABELS = {"job", "instance", "pipeline"}

EVERYTHING = """
    input:
      broker:
        inputs:
          - http_server: {}
          - kafka: {addresses: ["${KAFKA}"], topics: [unused], consumer_group: monitoring}
    pipeline:
      processors: [{mapping: root = content()}]
    output:
      broker:
        outputs:
          - http_client: {url: "${UPSTREAM}", propagate_response: true}
          - spool: {output: {kafka: {addresses: ["${KAFKA}"], topic: "${TOPIC}"}}}
          - sql_raw: {driver: sqlite, dsn: unused.db, query: SELECT 1}
"""


def promtool(*arguments):
    done = subprocess.run([ROOT / "scripts/promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_passes_a_test_of_its_own():
    promtool("test", "rules", FOLDER / "alerts_test.yaml")
    tests = yaml.safe_load((FOLDER / "alerts_test.yaml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    fired = {case["alertname"] for case in cases if case.get("exp_alerts")}
    assert fired == {rule["alert"] for rule in RULES}


def test_the_dashboards_queries_are_valid(tmp_path):
    rules = [
        {"record": f"panel{number}", "expr": target["expr"].replace("$__rate_interval", "1m")}
        for number, target in enumerate(TARGETS)
    ]
    (tmp_path / "panels.yaml").write_text(json.dumps({"groups": [{"name": "a", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "panels.yaml")


def test_a_running_eddy_has_every_series_and_label_that_they_name(eddy, upstream, mock_kafka):
    upstream.answer(Reply(200))
    proxy = eddy(EVERYTHING, ready=False)
    host = Host(eddy).start()
    host.publish("shop", echo("/shop"))
    queries = [each["expr"] for each in RULES + TARGETS]
    queries += [variable["query"] for variable in DASHBOARD["templating"]["list"]]
    named = set(re.findall(SERIES, " ".join(queries)))

    def labels_by_series():
        assert proxy.post().status == 200
        samples = host.process.metrics().samples | proxy.metrics().samples
        return {name: {key for each in samples[name] for key, _ in each} for name in samples}

    eventually(lambda: named <= labels_by_series().keys(), f"each of {named}")
    labels = labels_by_series()
    for query in queries:
        lists = re.findall(r"\bby \(([^)]*)\)", query) + re.findall(r"(\w+)=~", query)
        used = set(re.findall(r"\w+", " ".join(lists)))
        known = OUTER_LABELS.union(*(labels[name] for name in re.findall(SERIES, query)))
        assert used <= known, query
