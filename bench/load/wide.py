"""Times each job of data/jobs.yaml at three sizes, beside Bento if its binary is given.

A job's replies must be the same every time, and must mean the same as Bento's.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

import yaml

import caller
import stage
from bodies import BODIES
from cases import Case
from errors import BenchmarkError
from job_table import print_job_table
from main import executable, positive
from programs import BENTO, EDDY, Program
from server import Server, body_of
from traffic import Traffic
from workloads import DATA

# Each size, with its number of connections.
SIZES = {1000: 32, 100_000: 4, 1_000_000: 1}
SLICE_SECONDS = 0.04


@dataclass(frozen=True)
class Job:
    name: str
    body_kind: str
    processors: object


def _jobs() -> Iterator[Job]:
    for kind, group in yaml.safe_load((DATA / "jobs.yaml").read_text()).items():
        for name, work in group.items():
            yield Job(
                name, kind, [{"mapping": f"root = {work}"}] if isinstance(work, str) else work
            )


@cache
def _body(kind: str, size: int) -> bytes:
    return BODIES[kind](size)


def _meaning(reply: bytes) -> object:
    if not reply.startswith(b"HTTP/1.1 200 "):
        raise BenchmarkError(f"a failure: {reply[:400]!r}")
    with suppress(ValueError):
        return json.loads(body_of(reply))
    return body_of(reply)


def _costs(servers: list[Server], body: bytes, connections: int, rounds: int) -> list[float]:
    """Each server's CPU time for a request, in µs."""
    headers = {"Content-Type": "application/octet-stream"}
    loads = [Traffic(server, body, headers, connections) for server in servers]
    replies = [load.server.exchange(load.request()) for load in loads]
    if any(_meaning(reply) != _meaning(replies[0]) for reply in replies):
        raise BenchmarkError(f"the replies differ: {[body_of(one)[:200] for one in replies]}")
    samples: list[list[float]] = [[] for _ in servers]
    with ExitStack() as stack:
        posts = [
            stack.enter_context(caller.connect(load, reply, any_order=False))
            for load, reply in zip(loads, replies, strict=True)
        ]
        for _ in range(rounds):
            for server, post, own in zip(servers, posts, samples, strict=True):
                before = server.cpu_seconds()
                requests = post(SLICE_SECONDS, 0).requests
                own.append((server.cpu_seconds() - before) / requests * 1e6)
    return list(map(median, samples))


def _cells(job: Job, programs: list[Program], cores: stage.Stage, rounds: int) -> list[str]:
    with ExitStack() as stack:
        servers = [
            stack.enter_context(
                cores.serve(Case(job.name, one, "job.yaml"), PROCESSORS=json.dumps(job.processors))
            )
            for one in programs
        ]
        bodies = [_body(job.body_kind, size) for size in SIZES]
        costs = [
            _costs(servers, body, connections, rounds)
            for body, connections in zip(bodies, SIZES.values(), strict=True)
        ]
        peaks = [server.peak_memory() / 1e6 for server in servers]
    growth = costs[2][0] / len(bodies[2]) / (costs[1][0] / len(bodies[1]))
    return [
        "; ".join(f"{own[0]:,.0f}" for own in costs),
        "; ".join(f"{own[0] / peer:.2f}" for own in costs for peer in own[1:]),
        f"{growth:.1f}",
        "; ".join(f"{peak:.0f}" for peak in peaks),
    ]


def main() -> None:
    jobs = {job.name: job for job in _jobs()}
    parser = argparse.ArgumentParser(prog="scripts/bench --wide", description=__doc__)
    add = parser.add_argument
    add("--jobs", nargs="+", choices=jobs, default=list(jobs), metavar="NAME")
    add("--rounds", type=positive, default=3)
    add("--bento", type=executable, metavar="PATH", help="a Bento binary to measure too")
    options = parser.parse_args()
    bento: Path | None = options.bento
    cores = stage.prepare(max(SIZES.values()), {"BENTO": bento})
    print_job_table(
        ["µs: 1 KB; 100 KB; 1 MB", "Ratio to Bento", "Growth", "Peak MB: eddy; Bento"],
        options.jobs,
        lambda name: _cells(jobs[name], [EDDY, BENTO] if bento else [EDDY], cores, options.rounds),
        "Growth is the cost of a byte at 1 MB, divided by that at 100 KB.",
    )


if __name__ == "__main__":
    main()
