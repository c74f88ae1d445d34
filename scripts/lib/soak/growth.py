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


# Samples for each process, taken at regular intervals.
Samples = Mapping[str, Sequence[Usage]]

# How much each may rise. Pools and the allocator's free pages come and go by this much.
ALLOWANCE = Usage(mebibytes=3, descriptors=4, threads=2)

# A leak raises both of these percentiles. The order of the faults can raise one: the floor dips
# while a reloaded worker has no partitions, and the median swells while a pool keeps a burst's
# connections.
FLOOR, MEDIAN = 3, 50


def measure(eddy: Eddy) -> Usage:
    """Memory leaves out the pages of files, whose eviction could hide a leak."""
    status = Path(f"/proc/{eddy.process.pid}/status").read_text()
    kibibytes = sum(map(int, re.findall(r"(?:RssAnon|VmSwap):\s+(\d+)", status)))
    return Usage(kibibytes / 1024, eddy.descriptor_count(), eddy.thread_count())


def levels(series: Sequence[Usage], parts: int, percentile: int) -> list[Usage]:
    """Splits the series into equal parts, and returns the percentile of each."""

    def level(values: Sequence[float]) -> float:
        return sorted(values)[len(values) * percentile // 100]

    ends = [len(series) * n // parts for n in range(parts + 1)]
    return [Usage(*map(level, zip(*series[a:b], strict=True))) for a, b in pairwise(ends)]


def growth(samples: Samples) -> list[str]:
    """The first quarter is the warm-up. The last must be within the allowance of the second."""
    findings = []
    for name, series in samples.items():
        quarters = [levels(series, 4, percentile) for percentile in (FLOOR, MEDIAN)]
        for index, what in enumerate(Usage._fields):
            rise = min(late[index] - early[index] for _, early, _, late in quarters)
            if rise > ALLOWANCE[index]:
                findings.append(f"{name} grew by {rise:.1f} {what}")
    return findings


def table(samples: Samples, labels: Sequence[str], percentile: int) -> str:
    """A row for each label."""
    columns = [levels(series, len(labels), percentile) for series in samples.values()]
    lines = [f"p{percentile:<9}" + "".join(f"{name:>18}" for name in samples)]
    lines.append(" " * 10 + f"{'MiB':>9}{'fds':>5}{'thr':>4}" * len(samples))
    for label, *row in zip(labels, *columns, strict=True):
        lines.append(f"{label:10}" + "".join("{:9.1f}{:5.0f}{:4.0f}".format(*one) for one in row))
    return "\n".join(lines)
