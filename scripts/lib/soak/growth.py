"""What a process holds, and whether that grows."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from harness import Eddy


class Usage(NamedTuple):
    mebibytes: float
    descriptors: float
    threads: float


# By process, at even gaps.
Samples = Mapping[str, Sequence[Usage]]

# How much each may rise. Pools and the allocator's free pages come and go by this much.
ALLOWANCE = Usage(mebibytes=2, descriptors=4, threads=1)


def measure(eddy: Eddy) -> Usage:
    """Memory leaves out the pages of files, whose eviction could hide a leak."""
    status = Path(f"/proc/{eddy.process.pid}/status").read_text()
    kibibytes = sum(map(int, re.findall(r"(?:RssAnon|VmSwap):\s+(\d+)", status)))
    return Usage(kibibytes / 1024, eddy.descriptor_count(), eddy.thread_count())


def _floor(values: Sequence[float]) -> float:
    return sorted(values)[len(values) // 10]


def floors(series: Sequence[Usage], parts: int) -> list[Usage]:
    """The tenth percentile of each equal part.

    A leak raises it. A fault does not, even one whose connections then stay in a pool.
    """
    ends = [len(series) * n // parts for n in range(parts + 1)]
    return [Usage(*map(_floor, zip(*series[a:b], strict=True))) for a, b in pairwise(ends)]


def growth(samples: Samples) -> list[str]:
    """The first quarter is the warm-up. The last must be within the allowance of the second."""
    findings = []
    for name, series in samples.items():
        _, early, _, late = floors(series, 4)
        for what, before, after, allowed in zip(Usage._fields, early, late, ALLOWANCE, strict=True):
            if after - before > allowed:
                findings.append(f"{name} grew from {before:.1f} to {after:.1f} {what}")
    return findings


def table(samples: Samples, labels: Sequence[str]) -> str:
    """A row of floors for each label."""
    columns = [floors(series, len(labels)) for series in samples.values()]
    lines = [" " * 10 + "".join(f"{name:>18}" for name in samples)]
    lines.append(" " * 10 + f"{'MiB':>9}{'fds':>5}{'thr':>4}" * len(samples))
    for label, *row in zip(labels, *columns, strict=True):
        lines.append(f"{label:10}" + "".join("{:9.1f}{:5.0f}{:4.0f}".format(*one) for one in row))
    return "\n".join(lines)
