"""Writes the results as Markdown."""

from results import Figure, IdleResult, LoadResult, Results, SuiteResult

Row = dict[str, str]


def section(suite: SuiteResult) -> str:
    if suite.idle:
        rows, method = [_idle_row(one) for one in suite.idle], ""
    else:
        rows = [(_paced_row if suite.rate else _load_row)(one, suite) for one in suite.loads]
        first = suite.loads[0]
        pace = f", {suite.rate:,} requests a second" if suite.rate else ""
        request = f"a POST of {first.body_bytes:,} bytes" if first.body_bytes else "a GET"
        method = (
            f" Medians of {len(first.samples)} rounds of {suite.slice_seconds} s:"
            f" {first.connections:,} connections, {request}{pace}."
        )
    return f"### {suite.name}\n\n{suite.summary}.{method}\n\n{_table(rows)}\n"


def footer(results: Results) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in results.versions.items())
    return f"{versions}.\n{results.hardware}, {results.date}."


def _table(rows: list[Row]) -> str:
    titles = list(rows[0])
    widths = [max(len(title), *(len(row[title]) for row in rows)) for title in titles]

    def line(first: str, *rest: str) -> str:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        return f"| {' | '.join(cells)} |"

    rule = line("-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:]))
    return "\n".join([line(*titles), rule, *(line(*row.values()) for row in rows)])


def _load_row(case: LoadResult, suite: SuiteResult) -> Row:
    cpu = [sample.cpu_us_a_request for sample in case.samples]
    return {
        "case": case.name,
        "requests/s": f"{case.median(lambda s: s.requests_a_second):,.0f}",
        "CPU µs a request": f"{case.median(lambda s: s.cpu_us_a_request):.1f}",
        "range": f"{min(cpu):.1f} to {max(cpu):.1f}",
        "CPU / baseline's": _ratios(case, suite, lambda s: s.cpu_us_a_request),
        "p50 ms": f"{case.median(lambda s: s.p50_ms):.2f}",
        "p99 ms": f"{case.median(lambda s: s.p99_ms):.2f}",
        "peak MB": f"{case.peak_mb:.1f}",
        "idle CPU ms/s": f"{case.idle_cpu_ms_a_second:.2f}",
    }


def _paced_row(case: LoadResult, suite: SuiteResult) -> Row:
    p99 = [sample.p99_ms for sample in case.samples]
    return {
        "case": case.name,
        "requests/s": f"{case.median(lambda s: s.requests_a_second):,.0f}",
        "CPU µs a request": f"{case.median(lambda s: s.cpu_us_a_request):.1f}",
        "p50 ms": f"{case.median(lambda s: s.p50_ms):.3f}",
        "p99 ms": f"{case.median(lambda s: s.p99_ms):.3f}",
        "range": f"{min(p99):.3f} to {max(p99):.3f}",
        "p99 / baseline's": _ratios(case, suite, lambda s: s.p99_ms),
    }


def _idle_row(case: IdleResult) -> Row:
    growth = case.resident_bytes_after - case.resident_bytes_before
    return {
        "case": case.name,
        "connections": f"{case.connections:,}",
        "MB before": f"{case.resident_bytes_before / 1e6:.1f}",
        "MB after": f"{case.resident_bytes_after / 1e6:.1f}",
        "KiB each": f"{growth / case.connections / 1024:.2f}",
    }


def _ratios(case: LoadResult, suite: SuiteResult, figure: Figure) -> str:
    baselines = [other for other in suite.loads if other.name in case.baselines]
    return ", ".join(f"{case.ratio(other, figure):.2f} {other.name}" for other in baselines)
