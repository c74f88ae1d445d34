"""Measures eddy, nginx and HAProxy in turn, each alone on one core.

wrk, the upstream and the mock Kafka broker share another. Every round starts each case afresh, and
the figures are medians over the rounds.
"""

import argparse
import os
import signal
import sys

import report
from cases import CASES, ORDER, UPSTREAM, Case
from measure import Sample, measure
from server import serve
from wrk import BenchmarkError


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--rounds", type=positive, default=15)
    parser.add_argument("--seconds", type=positive, default=2, help="of load in each round")
    parser.add_argument("--connections", type=positive, default=64)
    parser.add_argument("--cases", nargs="+", choices=names, default=names)
    return parser.parse_args()


def run(cases: list[Case], rounds: int, seconds: int, connections: int) -> report.Results:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise BenchmarkError("needs two cores")
    load_core, proxy_core = cores[0], cores[-1]
    # wrk and the mock broker's thread inherit this.
    os.sched_setaffinity(0, {load_core})

    results: dict[Case, list[Sample]] = {case: [] for case in cases}
    with serve(UPSTREAM, load_core, {}) as upstream:
        for turn in range(rounds):
            # Each round starts with another case, so that drift favours none.
            first = turn % len(cases)
            for case in cases[first:] + cases[:first]:
                sample = measure(case, proxy_core, upstream.port, seconds, connections)
                results[case].append(sample)
                progress = f"round {turn + 1} of {rounds}: {case.name}"
                print(f"{progress}, {sample.cpu_us_a_request:.1f} µs a request", file=sys.stderr)
    return results


def main() -> None:
    options = parse_options()
    cases = [case for case in CASES if case.name in options.cases]
    # Leaving by an exception is what stops the servers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        results = run(cases, options.rounds, options.seconds, options.connections)
    except BenchmarkError as error:
        sys.exit(f"bench: {error}")

    print(f"\n{report.table(results)}\n")
    print(
        f"Medians of {options.rounds} rounds of {options.seconds} s:",
        f"{options.connections} connections,",
        f"a POST of {ORDER.stat().st_size} bytes, the proxy on one core.",
    )
    print(f"{report.versions(cases)}.\n{report.hardware()}.")


if __name__ == "__main__":
    main()
