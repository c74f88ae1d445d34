"""Measures writing an archive, a search beside `zstdcat | jq`, and a replay beside wrk."""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import machine
from cases import Case
from harness import BINARY
from harness.system import HOST
from programs import NGINX
from server import room_for, serve

START = datetime(2026, 1, 1, tzinfo=UTC)
CONNECTIONS = 64
SERVICE = Case("service", NGINX, "upstream-archive.nginx.conf")
# Comparing is slower than sending, so it gets only the first records.
MOST_COMPARED = 200_000
# What to look for: eddy's flags, and the same in jq.
SEARCHES = {
    "status and path": (
        ["--status", "5xx", "--path", "/orders/*"],
        '.response.status >= 500 and (.request.path | startswith("/orders/"))',
    ),
    "`--where` on a body": (
        ["--where", 'this.response.body.contains("4211")'],
        '.response.body | contains("4211")',
    ),
}


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    output: bytes


def response_body(pick: random.Random) -> str:
    items = [{"sku": f"{pick.getrandbits(40):x}", "price": pick.randrange(10**4)} for _ in range(7)]
    return json.dumps({"id": str(uuid.UUID(int=pick.getrandbits(128))), "items": items})


def records(count: int) -> Iterator[str]:
    """Lines of about 1 KB as a tap writes them, at 100 a second."""
    pick = random.Random(1)
    for number in range(count):
        path = f"/{pick.choice(['orders', 'users', 'carts'])}/{pick.randrange(10**6)}"
        body = response_body(pick)
        headers = {"Accept": "application/json", "Host": "shop", "User-Agent": "shop-app/4.2"}
        request = {"method": "GET", "scheme": "http", "protocol": "HTTP/1.1", "target": path}
        request |= {"path": path, "query": "", "body": ""}
        answer_headers = {"Content-Type": "application/json", "Cache-Control": "no-store"}
        status = 500 if pick.random() < 0.01 else 200
        record = {
            "version": 2,
            "id": f"{pick.getrandbits(128):032x}",
            "time": (START + timedelta(milliseconds=10 * number)).isoformat(),
            "duration_ms": round(pick.expovariate(0.1), 3),
            "client_ip": HOST,
            "error": None,
            "redacted": [],
            "request": {**request, "headers": headers, "body_size": 0},
            "response": {
                "status": status,
                "headers": answer_headers,
                "body": body,
                "body_size": len(body),
            },
        }
        yield json.dumps(record, separators=(",", ":"), sort_keys=True) + "\n"


def run(
    command: list[str], folder: Path, cores: set[int], status: int = 0, stdin: Path | None = None
) -> Run:
    pinned = ["taskset", "-c", ",".join(map(str, cores)), *command]
    start = time.monotonic()
    with (
        stdin.open() if stdin else nullcontext() as source,
        subprocess.Popen(pinned, cwd=folder, stdin=source, stdout=subprocess.PIPE) as process,
    ):
        assert process.stdout
        output = process.stdout.read()
        _, ended, usage = os.wait4(process.pid, 0)
        assert os.waitstatus_to_exitcode(ended) == status, (command, output[-500:])
    return Run(time.monotonic() - start, usage.ru_maxrss << 10, output)


def median(runs: Iterable[Run]) -> Run:
    ordered = sorted(runs, key=lambda one: one.seconds)
    return ordered[len(ordered) // 2]


def report_writing(folder: Path, count: int, cores: list[int], rounds: int) -> None:
    """Leaves the archive in `traffic`."""
    lines, config, archive = folder / "records.jsonl", folder / "fill.json", folder / "traffic"
    with lines.open("w") as file:
        file.writelines(records(count))
    output = {"file_archive": {"directory": str(archive)}}
    config.write_text(
        json.dumps({"http": {"enabled": False}, "input": {"stdin": {}}, "output": output})
    )

    def write() -> Run:
        shutil.rmtree(archive, ignore_errors=True)
        command = [str(BINARY), "run", "--log.level", "error", str(config)]
        return run(command, folder, {cores[0]}, stdin=lines)

    seconds = median(write() for _ in range(rounds)).seconds
    ratio = lines.stat().st_size / sum(one.stat().st_size for one in archive.iterdir())
    lines.unlink()
    print(f"Writing: {count / seconds:,.0f} records a second, compressed {ratio:.1f} times.\n")


def report_searches(folder: Path, cores: list[int], rounds: int) -> None:
    print("| search | cores | eddy | `zstdcat` and `jq` | times faster | eddy's memory |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (flags, query) in SEARCHES.items():
        for used in ({cores[0]}, set(cores[:2])):
            search = [str(BINARY), "archive", "search", "traffic", "--json", *flags]
            ours = median(run(search, folder, used) for _ in range(rounds))
            pipeline = f"zstdcat traffic/*.zst | jq -c 'select({query})'"
            theirs = median(run(["sh", "-c", pipeline], folder, used) for _ in range(rounds))
            assert ours.output.count(b"\n") == theirs.output.count(b"\n") > 0
            print(
                f"| {name} | {len(used)} | {ours.seconds:.1f} s | {theirs.seconds:.1f} s "
                f"| {theirs.seconds / ours.seconds:.1f} | {ours.peak_bytes >> 20} MiB |",
                flush=True,
            )


def replay_command(url: str, *flags: str) -> list[str]:
    concurrency = ["--concurrency", str(CONNECTIONS)]
    return [str(BINARY), "replay", "traffic", "--to", url, *concurrency, *flags]


def report_sending(folder: Path, count: int, core: int, rounds: int, url: str) -> None:
    rates: dict[str, list[float]] = {"wrk": [], "eddy": []}
    for _ in range(rounds):
        load = run(["wrk", "-t1", f"-c{CONNECTIONS}", "-d8s", url], folder, {core})
        rates["wrk"].append(float(re.findall(rb"Requests/sec: *(\S+)", load.output)[0]))
        ours = run(replay_command(url, "--no-compare"), folder, {core})
        assert f"{count} x 200".encode() in ours.output
        rates["eddy"].append(count / ours.seconds)
    wrk, eddy = map(statistics.median, rates.values())
    print(
        f"\nReplay: {eddy:,.0f} requests a second, which is {eddy / wrk:.2f} of wrk's {wrk:,.0f}."
    )


def report_comparing(folder: Path, count: int, core: int, rounds: int, url: str) -> None:
    """Every value differs from the recorded one. A baseline shows that to be noise."""
    print("\n| compared with | records a second | eddy's memory |")
    print("|---|--:|--:|")
    for name, flags, status in (("the recording", [], 1), ("a baseline", ["--baseline", url], 0)):
        command = replay_command(url, "--limit", str(count), *flags)
        ours = median(run(command, folder, {core}, status) for _ in range(rounds))
        assert f"{count} x 200".encode() in ours.output
        print(f"| {name} | {count / ours.seconds:,.0f} | {ours.peak_bytes >> 20} MiB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        count, rounds = options.records, options.rounds
        report_writing(folder, count, cores, rounds)
        report_searches(folder, cores, rounds)
        variables = {"BODY": response_body(random.Random(2)), **room_for(2 * CONNECTIONS)}
        with serve(SERVICE, cores[1:2], variables) as server:
            url = f"http://{HOST}:{server.port}"
            report_sending(folder, count, cores[0], rounds, url)
            report_comparing(folder, min(count, MOST_COMPARED), cores[0], rounds, url)
    print(f"\n{machine.hardware()}.")


if __name__ == "__main__":
    main()
