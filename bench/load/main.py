"""Measures eddy beside its peers, each on one core.

The load, the upstream and any other servers share another. A suite's servers take short slices of
load in turn, and the figures are medians over those rounds.
"""

import argparse
import shutil
import signal
import sys
from datetime import date
from pathlib import Path

import chart
import idle
import machine
import report
import results
import rounds
import stage
from cases import Method
from errors import BenchmarkError
from programs import BENTO
from suites import CASES, QUICK_CASES, QUICK_ROUNDS, SUITES, choose


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def executable(text: str) -> Path:
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return Path(found).absolute()


def output_file(text: str) -> Path:
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {Path(text).parent}")
    return Path(text)


def parse_options() -> argparse.Namespace:
    listing = (f"  {s.name:9} {' '.join(case.name for case in s.cases)}" for s in SUITES)
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog="\n".join(["suites and their cases:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--suites", nargs="+", choices=[s.name for s in SUITES], default=[], metavar="NAME")
    add("--cases", nargs="+", choices=CASES, default=[], metavar="NAME", help="and their baselines")
    add("--quick", action="store_true", help="the main cases, in under three minutes")
    add("--rounds", type=positive, help="in place of each suite's own number")
    add("--seconds", type=positive, help="of load in each slice, in place of each suite's own")
    add("--connections", type=positive, default=64, help="where a case does not say")
    add("--bento", type=executable, metavar="PATH", help="a Bento binary to measure too")
    add("--json", type=output_file, metavar="FILE", help="saves the results")
    add("--chart", type=output_file, metavar="FILE", help="draws the main cases as SVG")
    add("--from", type=Path, dest="saved", metavar="FILE", help="reports on saved results")
    options = parser.parse_args()
    if options.quick:
        options.cases += QUICK_CASES
        options.rounds = options.rounds or QUICK_ROUNDS
    if not options.bento and any(CASES[name].program is BENTO for name in options.cases):
        parser.error("Bento's cases need --bento")
    return options


def measure(options: argparse.Namespace) -> results.Results:
    """Prints and saves after each suite, so that a failure loses no earlier one."""
    suites = choose(options.suites, options.cases, with_bento=bool(options.bento))
    variables = {"BENTO": options.bento}
    bare = stage.prepare(options.connections, variables)
    stage.check_file_limit(bare, suites)
    versions = machine.versions([case for suite in suites for case in suite.cases], variables)
    found = results.Results(date.today().isoformat(), machine.hardware(), versions, [])
    for suite in suites:
        with bare.with_upstream(suite) as ready:
            if suite.method is Method.IDLE:
                result = idle.run(suite, ready)
            else:
                count, seconds = options.rounds or suite.rounds, options.seconds or suite.seconds
                result = rounds.run(suite, ready, count, seconds)
        print(report.section(result), flush=True)
        found.suites.append(result)
        if options.json:
            results.save(found, options.json)
    return found


def main() -> None:
    options = parse_options()
    # Exit through an exception, so that the context managers stop the servers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        if options.saved:
            found = results.load(options.saved)
            print(*map(report.section, found.suites), sep="\n")
        else:
            found = measure(options)
        print(report.footer(found))
        if options.chart:
            options.chart.write_text(chart.draw(found))
    except (BenchmarkError, FileNotFoundError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
