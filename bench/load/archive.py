"""Measures `eddy archive search` beside `zstdcat | jq`, and `eddy replay` beside wrk."""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import machine
from harness import BINARY, free_port
from harness.system import HOST, eventually

START = datetime(2026, 1, 1, tzinfo=UTC)
CONNECTIONS = 64
NGINX = """
daemon off; master_process off; error_log stderr; pid nginx.pid;
events {{}}
http {{
  access_log off; keepalive_requests 100000000;
  server {{ listen {address}; location / {{ return 200 '{body}'; }} }}
}}
"""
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


def records(count: int) -> Iterator[str]:
    """Lines of about 1 KB as a tap writes them, at 100 a second."""
    pick = random.Random(1)
    for number in range(count):
        path = f"/{pick.choice(['orders', 'users', 'carts'])}/{pick.randrange(10**6)}"
        items = [
            {"sku": f"{pick.getrandbits(40):x}", "price": pick.randrange(10**4)} for _ in range(7)
        ]
        body = json.dumps({"id": str(uuid.UUID(int=pick.getrandbits(128))), "items": items})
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


def fill(folder: Path, count: int) -> None:
    config = folder / "fill.json"
    output = {"file_archive": {"directory": "traffic"}}
    config.write_text(
        json.dumps({"http": {"enabled": False}, "input": {"stdin": {}}, "output": output})
    )
    command = [str(BINARY), "run", "--log.level", "error", str(config)]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, text=True) as writer:
        assert writer.stdin
        writer.stdin.writelines(records(count))
    assert writer.returncode == 0


def run(command: list[str], folder: Path, cores: set[int]) -> Run:
    start = time.monotonic()
    with subprocess.Popen(
        ["taskset", "-c", ",".join(map(str, cores)), *command], cwd=folder, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
    return Run(time.monotonic() - start, usage.ru_maxrss << 10, output)


def median_run(command: list[str], folder: Path, cores: set[int], rounds: int) -> Run:
    return sorted(
        (run(command, folder, cores) for _ in range(rounds)), key=lambda one: one.seconds
    )[rounds // 2]


def report_searches(folder: Path, cores: list[int], rounds: int) -> None:
    print("| search | cores | eddy | `zstdcat` and `jq` | times faster | eddy's memory |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (flags, query) in SEARCHES.items():
        for used in ({cores[0]}, set(cores[:2])):
            search = [str(BINARY), "archive", "search", "traffic", "--json", *flags]
            ours = median_run(search, folder, used, rounds)
            pipeline = f"zstdcat traffic/*.zst | jq -c 'select({query})'"
            theirs = median_run(["sh", "-c", pipeline], folder, used, rounds)
            assert ours.output.count(b"\n") == theirs.output.count(b"\n") > 0
            print(
                f"| {name} | {len(used)} | {ours.seconds:.1f} s | {theirs.seconds:.1f} s "
                f"| {theirs.seconds / ours.seconds:.1f} | {ours.peak_bytes >> 20} MiB |",
                flush=True,
            )


def report_replay(folder: Path, count: int, cores: list[int], rounds: int) -> None:
    port = free_port()
    url = f"http://{HOST}:{port}"
    (folder / "nginx.conf").write_text(NGINX.format(address=f"{HOST}:{port}", body="x" * 400))
    nginx = [
        "taskset",
        "-c",
        str(cores[1]),
        "nginx",
        "-p",
        str(folder),
        "-c",
        "nginx.conf",
        "-e",
        "stderr",
    ]
    replay = [
        str(BINARY),
        "replay",
        "traffic",
        "--to",
        url,
        "--no-compare",
        "--concurrency",
        str(CONNECTIONS),
    ]
    rates: dict[str, list[float]] = {"wrk": [], "eddy": []}
    with subprocess.Popen(nginx) as server:
        try:
            eventually((folder / "nginx.pid").exists, "nginx to start")
            for _ in range(rounds):
                load = run(["wrk", "-t1", f"-c{CONNECTIONS}", "-d8s", url], folder, {cores[0]})
                rates["wrk"].append(float(re.findall(rb"Requests/sec: *(\S+)", load.output)[0]))
                ours = run(replay, folder, {cores[0]})
                assert f"{count} x 200".encode() in ours.output
                rates["eddy"].append(count / ours.seconds)
        finally:
            server.terminate()
    wrk, eddy = map(statistics.median, rates.values())
    print(
        f"\nReplay: {eddy:,.0f} requests a second, which is {eddy / wrk:.2f} of wrk's {wrk:,.0f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fill(folder, options.records)
        report_searches(folder, cores, options.rounds)
        report_replay(folder, options.records, cores, options.rounds)
    print(f"\n{machine.hardware()}.")


if __name__ == "__main__":
    main()
