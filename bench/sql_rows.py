"""Times sql_transform against the sqlite3 shell, which imports and queries the same CSV.

usage: PYTHONPATH=tests/e2e python3 bench/sql_rows.py [--rows N] [--rounds N]

eddy's time is that of a whole request, upload included. EDDY_BIN names the binary.
"""

import argparse
import csv
import io
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from functools import partial
from pathlib import Path

from harness import Eddy, Launcher

QUERIES = {
    "group": "SELECT who, sum(cents) AS total, count(*) AS n FROM input GROUP BY who",
    "sort": "SELECT id, who, cents, day FROM input ORDER BY cents, id",
}
SCHEMA = "CREATE TABLE input (id INTEGER, who TEXT, cents INTEGER, weight REAL, day TEXT)"

Row = dict[str, object]


def make_rows(count: int) -> list[Row]:
    dice = random.Random(1)
    return [
        {
            "id": number,
            "who": f"customer {dice.randrange(1000)}",
            "cents": dice.randrange(100_000),
            "weight": dice.randrange(10_000) / 100,
            "day": f"2025-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}",
        }
        for number in range(count)
    ]


def as_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def ask_shell(file: Path, query: str) -> bytes:
    load = f".import --csv --skip 1 {file} input"
    return subprocess.check_output(["sqlite3", "-json", ":memory:", SCHEMA, load, query])


def ask_eddy(eddy: Eddy, body: bytes) -> bytes:
    return eddy.post(body).body


def pipeline(query: str) -> str:
    return json.dumps(
        {
            "input": {"http_server": {}},
            "pipeline": {"processors": [{"sql_transform": {"query": query}}]},
            "output": {"http_response": {"type": "json", "source": "upstream_stream"}},
        }
    )


def median_seconds(cases: dict[str, Callable[[], bytes]], rounds: int) -> dict[str, float]:
    """The cases take turns, so that drift favours none. All must give the same rows."""
    first, *others = (json.loads(run()) for run in cases.values())
    if any(other != first for other in others):
        sys.exit("bench: the results differ")
    samples: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, run in cases.items():
            start = time.perf_counter()
            run()
            samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def measure(query: str, rows: list[Row], rounds: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="eddy-bench-") as folder:
        file = Path(folder, "rows.csv")
        file.write_bytes(as_csv(rows))
        # The launcher prints eddy's log as it closes.
        with redirect_stdout(sys.stderr), closing(Launcher(Path(folder), {})) as launch:
            eddy = launch(pipeline(query))
            cases: dict[str, Callable[[], bytes]] = {
                "sqlite3, CSV": partial(ask_shell, file, query),
                "eddy, CSV": partial(ask_eddy, eddy, file.read_bytes()),
                "eddy, JSON": partial(ask_eddy, eddy, json.dumps(rows).encode()),
            }
            return median_seconds(cases, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    rows = make_rows(options.rows)
    results = {name: measure(query, rows, options.rounds) for name, query in QUERIES.items()}

    print("| Query | Program and input | ms | Against the shell |\n|---|---|--:|--:|")
    for query, seconds in results.items():
        shell = next(iter(seconds.values()))
        for name, taken in seconds.items():
            print(f"| {query} | {name} | {taken * 1e3:.0f} | {taken / shell:.2f} |")
    print(f"\nMedians of {options.rounds} rounds, with {options.rows} rows of five columns.")


if __name__ == "__main__":
    main()
