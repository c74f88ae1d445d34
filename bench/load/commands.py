"""Times eddy's commands on 10, 10,000 and 100,000 items, beside Bento where it has the command.

Each figure is the CPU time of the whole process, its start included.
"""

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from admin_calls import ADMIN_JOBS
from command_jobs import JOBS, Bench, Cost
from harness import BINARY
from job_table import print_job_table
from main import executable

COUNTS = (10, 10_000, 100_000)
ALL_JOBS = JOBS | ADMIN_JOBS


def _cost(name: str, bench: Bench, count: int) -> Cost:
    with tempfile.TemporaryDirectory(prefix="eddy-bench-") as folder:
        bench.folder = Path(folder)
        return ALL_JOBS[name].run(bench, count)


def _megabytes(peak: int) -> str:
    """The peak is read while a command prints, so a silent one has none."""
    return f"{peak / 1e6:.0f}" if peak else "unknown"


def _cells(name: str, bench: Bench, bento: Path | None) -> list[str]:
    own, peer = [], []
    for count in COUNTS:
        bench.program = [str(BINARY), "--threads", "1"]
        own.append(_cost(name, bench, count))
        if bento and ALL_JOBS[name].bento_has_it:
            bench.program = [str(bento)]
            peer.append(_cost(name, bench, count))
    growth = own[2].seconds / COUNTS[2] / (own[1].seconds / COUNTS[1])
    return [
        "; ".join(f"{cost.seconds * 1e3:,.1f}" for cost in own),
        "; ".join(f"{a.seconds / b.seconds:.2f}" for a, b in zip(own, peer, strict=False)),
        f"{growth:.1f}",
        "; ".join(_megabytes(costs[-1].peak_bytes) for costs in (own, peer) if costs),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench --commands", description=__doc__)
    add = parser.add_argument
    add("--jobs", nargs="+", choices=ALL_JOBS, default=list(ALL_JOBS), metavar="NAME")
    add("--bento", type=executable, metavar="PATH", help="a Bento binary to measure too")
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    with ExitStack() as servers:
        bench = Bench(servers, cores[-1])
        print_job_table(
            ["ms: 10; 10,000; 100,000", "Ratio to Bento", "Growth", "Peak MB: eddy; Bento"],
            options.jobs,
            lambda name: _cells(name, bench, options.bento),
            "Growth is the cost of an item among 100,000, divided by that among 10,000.",
        )


if __name__ == "__main__":
    main()
