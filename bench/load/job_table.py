"""Prints a table of jobs as they finish, for the benchmarks that time many of them."""

from collections.abc import Callable, Iterable, Sequence

from errors import BenchmarkError


def print_job_table(
    titles: Sequence[str], jobs: Iterable[str], measure: Callable[[str], list[str]], legend: str
) -> None:
    """`measure` gives a job's cell for each title. A job that fails does not stop the others."""
    print(f"| Job | {' | '.join(titles)} |")
    print("|---|" + "--:|" * len(titles))
    failed = []
    for name in jobs:
        try:
            cells = measure(name)
        except BenchmarkError as error:
            failed.append(name)
            cells = [repr(str(error))] + [""] * (len(titles) - 1)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\n{legend}")
    if failed:
        raise SystemExit(f"bench: these jobs failed: {' '.join(failed)}")
