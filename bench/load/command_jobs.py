"""The commands that `scripts/bench --commands` runs, and how each is given its items."""

import json
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import brokers
from cases import Broker
from errors import BenchmarkError
from harness.kafka import Kafka
from workloads import compact, page_of_rows

_TIMEOUT_SECONDS = 120
_TO_STDOUT: dict[str, Any] = {"stdout": {}}
_FROM_FILE = {"file": {"paths": ["rows.jsonl"]}}
_ID = {"mapping": "root = this.id"}


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


class Bench:
    """Runs one program on its own core, in a folder that the job fills."""

    program: list[str]
    folder: Path

    def __init__(self, servers: ExitStack, core: int) -> None:
        self._servers, self._core = servers, core
        self.topics: set[str] = set()

    @cached_property
    def kafka(self) -> Kafka:
        return self._servers.enter_context(brokers.start(Broker.REAL))

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        command = ["taskset", "--cpu-list", str(self._core), *self.program, *arguments]
        (self.folder / "rows.jsonl").touch()
        with (self.folder / "rows.jsonl").open() as rows, (self.folder / "log").open("w") as log:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | {"GOMAXPROCS": "1", "GOGC": "400"},
                stdin=rows,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def run(self, *arguments: str, lines: int | None = None, endless: bool = False) -> Cost:
        """The command must succeed, and print `lines`. An endless one is stopped after those."""
        process = self.start(*arguments)
        assert process.stdout
        watchdog = threading.Timer(_TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        printed = peak = 0
        while piece := os.read(process.stdout.fileno(), 1 << 20):
            printed += piece.count(b"\n")
            peak = max(peak, _peak_of(process.pid))
            if endless and printed == lines:
                os.kill(process.pid, signal.SIGTERM)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        watchdog.cancel()
        if status != 0 or lines not in (None, printed):
            log = (self.folder / "log").read_text()[-300:]
            raise BenchmarkError(f"{self.program[0]} gave {status} after {printed} lines: {log}")
        return Cost(usage.ru_utime + usage.ru_stime, peak)

    def write_config(self, **sections: object) -> None:
        quiet = {"http": {"enabled": False}, "logger": {"level": "OFF"}}
        (self.folder / "config.yaml").write_text(json.dumps(quiet | sections))

    def write_rows(self, count: int) -> None:
        (self.folder / "rows.jsonl").write_bytes(b"\n".join(_rows(count)) + b"\n")


def _peak_of(pid: int) -> int:
    """Zero once the process has exited. `wait4` would count the memory of this one, its parent."""
    _, found, rest = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
    return int(rest.split()[0]) * 1024 if found else 0


@dataclass(frozen=True)
class Job:
    run: Callable[[Bench, int], Cost]
    bento_has_it: bool = True


@cache
def _rows(count: int) -> list[bytes]:
    rows = json.loads(page_of_rows(198 * count))["rows"]
    return [compact(row | {"id": number}) for number, row in enumerate(rows)]


def _pipeline(
    source: Mapping[str, Any] = _FROM_FILE,
    output: Mapping[str, Any] = _TO_STDOUT,
    *processors: Mapping[str, Any],
    **sections: object,
) -> Job:
    def run(bench: Bench, count: int) -> Cost:
        bench.write_rows(count)
        steps = {"processors": [*processors, _ID]}
        bench.write_config(input=source, pipeline=steps, output=output, **sections)
        return bench.run("-c", "config.yaml", lines=count)

    return Job(run)


def _csv(bench: Bench, count: int) -> Cost:
    rows = (f"{number},name {number},1.5\n" for number in range(count))
    (bench.folder / "rows.csv").write_text("id,name,price\n" + "".join(rows))
    bench.write_config(input={"file": {"paths": ["rows.csv"], "scanner": {"csv": {}}}})
    return bench.run("-c", "config.yaml", lines=count)


def _generate(bench: Bench, count: int) -> Cost:
    source = {"count": count, "interval": "", "mapping": "root.id = uuid_v4()"}
    bench.write_config(input={"generate": source})
    return bench.run("-c", "config.yaml", lines=count)


def _consumer(name: str, brokers_field: str) -> Job:
    def run(bench: Bench, count: int) -> Cost:
        kafka, topic = bench.kafka, f"rows-{count}"
        if topic not in bench.topics:
            bench.topics.add(topic)
            kafka.create_topic(topic)
            for start in range(0, count, 500):
                kafka.produce(*_rows(count)[start : start + 500], topic=topic)
        fields = {brokers_field: [kafka.bootstrap], "topics": [topic]}
        source = {name: fields | {"consumer_group": bench.folder.name}}
        bench.write_config(input=source, pipeline={"processors": [_ID]})
        return bench.run("-c", "config.yaml", lines=count, endless=True)

    return Job(run)


def _blobl(bench: Bench, count: int) -> Cost:
    bench.write_rows(count)
    return bench.run("blobl", 'root = this.without("place")', lines=count)


def _lint(bench: Bench, count: int) -> Cost:
    """An item is a tenth of a processor, since no config has 100,000."""
    steps = [{"mapping": f"root.n{n} = this.a.or({n})"} for n in range(count // 10)]
    bench.write_config(pipeline={"processors": steps})
    return bench.run("lint", "config.yaml", lines=0)


def _test(bench: Bench, count: int) -> Cost:
    """An item is a tenth of a test."""
    tests = [
        {
            "name": f"row {number}",
            "input_batch": [{"content": row.decode()}],
            "output_batches": [[{"content_equals": str(number)}]],
        }
        for number, row in enumerate(_rows(count // 10))
    ]
    bench.write_config(pipeline={"processors": [_ID]}, tests=tests)
    return bench.run("test", "config.yaml")


def set_aside(bench: Bench, count: int) -> None:
    """Leaves that many entries in the journal."""
    bench.write_rows(count)
    bench.write_config(input=_FROM_FILE, output={"spool": {"output": {"reject": "no"}}})
    bench.run("-c", "config.yaml")


def _journal(*arguments: str) -> Job:
    def run(bench: Bench, count: int) -> Cost:
        set_aside(bench, count)
        return bench.run("journal", *arguments, lines=count if "--json" in arguments else None)

    return Job(run, bento_has_it=False)


_DROP: dict[str, Any] = {"drop": {}}
_TO_FILE = {"file": {"path": "copy.jsonl"}}
_CASES = [{"check": "this < 0", "output": _DROP}, {"output": _TO_STDOUT}]

JOBS = {
    "stdin": _pipeline({"stdin": {}}),
    "file": _pipeline(),
    "json_documents": _pipeline({"file": _FROM_FILE["file"] | {"scanner": {"json_documents": {}}}}),
    "csv": Job(_csv),
    "generate": Job(_generate),
    "kafka": _consumer("kafka", "addresses"),
    "kafka_franz": _consumer("kafka_franz", "seed_brokers"),
    "memory-buffer": _pipeline(buffer={"memory": {}}),
    "dedupe": _pipeline(
        _FROM_FILE,
        _TO_STDOUT,
        {"dedupe": {"cache": "seen", "key": "${! this.id }"}},
        cache_resources=[{"label": "seen", "lru": {"cap": 100_000}}],
    ),
    "fan_out": _pipeline(_FROM_FILE, {"broker": {"outputs": [_TO_FILE, _TO_STDOUT]}}),
    "switch": _pipeline(_FROM_FILE, {"switch": {"cases": _CASES}}),
    "fallback": _pipeline(_FROM_FILE, {"fallback": [{"reject": "no"}, _TO_STDOUT]}),
    "retry": _pipeline(_FROM_FILE, {"retry": {"output": _TO_STDOUT}}),
    "drop_on": _pipeline(_FROM_FILE, {"drop_on": {"error": True, "output": _TO_STDOUT}}),
    "batching": _pipeline({"broker": {"inputs": [_FROM_FILE], "batching": {"count": 10}}}),
    "blobl": Job(_blobl),
    "lint": Job(_lint),
    "test": Job(_test),
    "journal-list": _journal("list", "--json"),
    "journal-check": _journal("check"),
    "journal-salvage": _journal("salvage"),
    "journal-retry": _journal("retry", "--all"),
    "journal-drop": _journal("drop", "--all"),
}
