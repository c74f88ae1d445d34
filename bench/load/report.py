"""Prints the results as Markdown, with what it takes to compare them with other runs."""

import os
import platform
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from cases import BASELINE, Case
from measure import Sample

Results = Mapping[Case, Sequence[Sample]]


def table(results: Results) -> str:
    rows = [_row(case, results) for case in results]
    titles = list(rows[0])
    widths = [max(len(title), *(len(row[title]) for row in rows)) for title in titles]

    def line(first: str, *rest: str) -> str:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        return f"| {' | '.join(cells)} |"

    rule = line("-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:]))
    return "\n".join([line(*titles), rule, *(line(*row.values()) for row in rows)])


def _row(case: Case, results: Results) -> dict[str, str]:
    samples = results[case]
    cpu = [sample.cpu_us_a_request for sample in samples]
    row = {
        "case": case.name,
        "requests/s": f"{median(s.requests_a_second for s in samples):,.0f}",
        "CPU µs a request": f"{median(cpu):.1f}",
        "range": f"{min(cpu):.1f} to {max(cpu):.1f}",
    }
    if BASELINE in results:
        # A shared machine's speed drifts, so each case is compared within its own round.
        pairs = zip(cpu, results[BASELINE], strict=True)
        row["CPU / nginx's"] = f"{median(own / peer.cpu_us_a_request for own, peer in pairs):.2f}"
    return row | {
        "p50 ms": f"{median(s.p50_ms for s in samples):.2f}",
        "p99 ms": f"{median(s.p99_ms for s in samples):.2f}",
        "peak MB": f"{median(s.peak_mb for s in samples):.1f}",
        "idle CPU ms/s": f"{median(s.idle_cpu_ms_a_second for s in samples):.2f}",
    }


def versions(cases: Sequence[Case]) -> str:
    commands = {case.program.name: case.program.version_command for case in cases}
    commands["wrk"] = ("wrk", "--version")
    return ", ".join(f"{name} {_version(command)}" for name, command in commands.items())


def _version(command: Sequence[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    number = re.search(r"\d+\.\d+\.\d+", done.stdout + done.stderr)
    return number[0] if number else "of unknown version"


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB, Linux {platform.release()}"
