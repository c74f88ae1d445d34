"""Collects the versions and hardware details needed to compare runs."""

import os
import platform
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from cases import Broker, Case
from harness import ROOT


def versions(cases: Sequence[Case], variables: Mapping[str, object]) -> dict[str, str]:
    commands = {case.program.name: case.program.version_command for case in cases}
    commands["wrk"] = ("wrk", "--version")
    if any(case.workload.streams for case in cases):
        commands["h2load"] = ("h2load", "--version")
    if any(case.workload.tls for case in cases):
        commands["OpenSSL"] = ("openssl", "version")
    found = {
        name: _version([Template(part).safe_substitute(variables) for part in command])
        for name, command in commands.items()
        if command
    }
    if any(case.broker for case in cases):
        found["librdkafka"] = _version(["kcat", "-V"], after="librdkafka ")
    if any(case.broker is Broker.REAL for case in cases):
        found["Kafka"] = _version([str(ROOT / "scripts/kafka"), "--help"], after="default ")
    return found


def _version(command: Sequence[str], after: str = "") -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    number = re.search(after + r"(\d+\.\d+\.\d+)", done.stdout + done.stderr)
    return number[1] if number else "of unknown version"


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB, Linux {platform.release()}"
