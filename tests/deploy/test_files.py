"""The deployment files, each checked by the tool that reads it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from driftmon.config import load_config
from tests.support.needs import need_program
from tests.support.prometheus import DEPLOY, RULES, run_tool

COMPOSE = DEPLOY / "compose.yaml"
UNIT = DEPLOY / "systemd" / "driftmon.service"


def shipped_alerts():
    groups = yaml.safe_load(RULES.read_text())["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"] if "alert" in rule}


def test_the_rules_pass_their_tests():
    run_tool("promtool", "test", "rules", RULES.with_name("rules.test.yml"))


@pytest.mark.parametrize("name", shipped_alerts())
def test_every_alert_is_tested_and_explained(name):
    tests = yaml.safe_load(RULES.with_name("rules.test.yml").read_text())["tests"]
    steps = [step for test in tests for step in test["alert_rule_test"] if step["alertname"] == name]
    assert {"exp_alerts" in step for step in steps} == {True, False}, "test it both firing and silent"
    annotations = shipped_alerts()[name]["annotations"]
    assert annotations["summary"] and annotations["link"]
    page, anchor = annotations["runbook"].split("#")
    assert anchor == name.lower()
    assert f"\n## {name}\n" in (DEPLOY.parent / page).read_text()


def test_prometheus_accepts_its_configuration():
    assert "1 rule files found" in run_tool("promtool", "check", "config", RULES.with_name("prometheus.yml"))


@pytest.mark.parametrize(("label", "receiver"), [("team=payments", "payments"), ("team=search", "platform")])
def test_alertmanager_routes_by_a_monitors_labels(label, receiver):
    config = RULES.with_name("alertmanager.yml")
    printed = run_tool("amtool", "config", "routes", "test", f"--config.file={config}", label)
    assert printed.splitlines()[0] == receiver


def test_compose_mounts_real_files_and_publishes_on_loopback_only():
    environment = os.environ | {"DRIFTMON_TOKEN": "only-for-this-test"}
    resolved = run_tool("docker-compose", "-f", COMPOSE, "config", "--format", "json", env=environment)
    services = json.loads(resolved)["services"]
    assert set(services) == {"driftmon", "prometheus", "alertmanager", "grafana"}
    build = services["driftmon"]["build"]
    assert Path(build["context"], build["dockerfile"]).is_file()
    for service in services.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert all(Path(volume["source"]).exists() for volume in service.get("volumes", []))


def test_compose_has_no_default_secret():
    environment = {name: value for name, value in os.environ.items() if name != "DRIFTMON_TOKEN"}
    command = [need_program("docker-compose"), "-f", COMPOSE, "config"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode != 0
    assert "DRIFTMON_TOKEN" in result.stderr


def test_the_kubernetes_objects_fit_each_other_and_the_daemon(tmp_path, monkeypatch):
    objects = {
        each["kind"]: each
        for each in yaml.safe_load_all(run_tool("kubectl", "kustomize", DEPLOY / "kubernetes"))
    }
    assert set(objects) == {"ConfigMap", "Deployment", "PersistentVolumeClaim", "Service", "ServiceMonitor"}
    deployment, service = objects["Deployment"]["spec"], objects["Service"]
    assert (deployment["replicas"], deployment["strategy"]["type"]) == (1, "Recreate")
    assert service["spec"]["selector"] == deployment["template"]["metadata"]["labels"]
    assert objects["ServiceMonitor"]["spec"]["selector"]["matchLabels"] == service["metadata"]["labels"]

    (container,) = deployment["template"]["spec"]["containers"]
    for variable in container["env"]:
        monkeypatch.setenv(variable["name"], "only-for-this-test")
    (tmp_path / "driftmon.yaml").write_text(objects["ConfigMap"]["data"]["driftmon.yaml"])
    config = load_config(tmp_path / "driftmon.yaml")
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert config.listen.port == container["ports"][0]["containerPort"]
    assert Path(config.state_dir).is_relative_to(mounts["state"])
    assert f'"{mounts["config"]}/driftmon.yaml"' in (DEPLOY / "Dockerfile").read_text()


def test_systemd_accepts_the_unit_and_rates_it_confined(tmp_path):
    # The check wants the program to exist, so point the unit at this installation.
    unit = tmp_path / UNIT.name
    unit.write_text(re.sub("/opt/driftmon/bin", str(Path(sys.executable).parent), UNIT.read_text()))
    assert UNIT.name not in run_tool("systemd-analyze", "verify", unit)
    run_tool("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
