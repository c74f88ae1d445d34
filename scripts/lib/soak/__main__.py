"""Keeps eddy under mixed traffic and recurring faults, and checks that nothing grows.

Exits with 0 if all is flat, 1 if something grew or a caller got a wrong answer, and 2 if something
crashed, mishandled a fault or did not recover.
"""

import argparse
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

from chaos.deployment import BrokenError
from chaos.faults import schedule
from soak.deployment import Deployment
from soak.faults import FAULTS
from soak.growth import FLOOR, MEDIAN, Usage, growth, measure, table
from soak.traffic import Caller, callers

_INTERVALS = 10


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    add = parser.add_argument
    add("--minutes", type=float, default=20, help="at least until each fault has come once")
    add("--seed", type=int, default=random.randrange(10**6), help="fixes the faults' order")
    return parser.parse_args()


def _sample(deployed: Deployment, samples: dict[str, list[Usage]], over: threading.Event) -> None:
    # The main thread reports a process that has gone.
    with suppress(OSError):
        while not over.wait(1):
            for name, eddy in deployed.processes.items():
                samples[name].append(measure(eddy))


def _await_service(deployed: Deployment, load: list[Caller]) -> None:
    """Waits until every caller gets a right answer, or a wrong one, which fails the run."""

    def answers(caller: Caller) -> int:
        return caller.succeeded + len(caller.wrong)

    def reach(caller: Caller, count: int) -> None:
        deployed.wait_until(lambda: answers(caller) >= count, f"{caller.name} to succeed")

    # Wait for two answers, because the first request may have started during the fault.
    for caller, count in [(one, answers(one) + 2) for one in load]:
        reach(caller, count)


def _await_empty_journals(deployed: Deployment) -> None:
    def empty() -> bool:
        scrapes = (eddy.metrics() for eddy in deployed.processes.values())
        return not any(scrape("eddy_journal_entries") for scrape in scrapes)

    deployed.wait_until(empty, "the journals to empty")


def _cause_faults(
    deployed: Deployment, load: list[Caller], seconds: float, seed: int
) -> Counter[str]:
    chance, began = random.Random(seed), time.monotonic()
    caused: Counter[str] = Counter()
    while True:
        for kind in schedule(list(FAULTS), len(FAULTS), chance):
            elapsed = time.monotonic() - began
            if elapsed >= seconds and len(caused) == len(FAULTS):
                return caused
            print(f"{elapsed:5.0f} s  {kind}", file=sys.stderr)
            FAULTS[kind](deployed, chance)
            caused[kind] += 1
            _await_service(deployed, load)


def _traffic_table(load: list[Caller]) -> str:
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for one in load:
        kind = one.name.split()[0]
        rows[kind].update(succeeded=one.succeeded, failed=one.failed, wrong=len(one.wrong))
    rows["total"] = sum(rows.values(), Counter())
    titles = ["succeeded", "failed", "wrong"]
    lines = [" " * 14 + "".join(f"{title:>11}" for title in titles)]
    lines += [f"{kind:14}" + "".join(f"{row[t]:11}" for t in titles) for kind, row in rows.items()]
    return "\n".join(lines)


def _soak(deployed: Deployment, options: argparse.Namespace) -> list[str]:
    """Prints the figures, and returns what is wrong with them."""
    load = callers(deployed)
    samples: dict[str, list[Usage]] = {name: [] for name in deployed.processes}
    with ExitStack() as running:
        for caller in load:
            caller.start()
            running.callback(caller.stop)
        _await_service(deployed, load)
        began, over = time.monotonic(), threading.Event()
        sampler = threading.Thread(target=_sample, args=[deployed, samples, over])
        sampler.start()
        running.callback(sampler.join)
        running.callback(over.set)
        caused = _cause_faults(deployed, load, options.minutes * 60, options.seed)
        step = (time.monotonic() - began) / 60 / _INTERVALS
    _await_empty_journals(deployed)

    print(_traffic_table(load), f"\n{caused.total()} faults:", sep="\n")
    print(*(f"{count:6} {kind}" for kind, count in sorted(caused.items())), sep="\n")
    intervals = [f"{step * (n + 1):4.1f} min" for n in range(_INTERVALS)]
    quarters = ["warm-up", "early", "middle", "late"]
    for labels, percentile in [(intervals, FLOOR), (quarters, FLOOR), (quarters, MEDIAN)]:
        print("", table(samples, labels, percentile), sep="\n")
    return growth(samples) + [
        f"{len(one.wrong)} wrong answers to {one.name}, first: {one.wrong[0]}"
        for one in load
        if one.wrong
    ]


def main() -> int:
    options = _arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="eddy-soak-"))
    print(f"seed {options.seed}", flush=True)
    try:
        with ExitStack() as cleanup:
            findings = _soak(Deployment(folder, cleanup), options)
    except (AssertionError, BrokenError, OSError, subprocess.SubprocessError, KeyboardInterrupt):
        traceback.print_exc()
        print(f"BROKEN. The logs are in {folder}")
        return 2
    if findings:
        print(*findings, f"FAILED. The logs are in {folder}", sep="\n")
        return 1
    shutil.rmtree(folder)
    print("PASSED")
    return 0


if __name__ == "__main__":
    sys.exit(main())
