"""Measures how long many routes take to load, and the memory that each takes while idle."""

import time
from collections.abc import Callable
from dataclasses import replace

import machine
from cases import Case
from harness import free_port
from server import room_for, serve
from suites import eddy_with_routes, nginx_with_routes

FEW = 10
MANY = (1000, 10_000)


def load(case: Case) -> tuple[float, int]:
    """Returns the seconds until the server answers, and its resident memory then."""
    start = time.monotonic()
    with serve(case, (), {"UPSTREAM_PORT": free_port(), **room_for(0)}) as server:
        # Shards take connections in turn, and each must have its routes.
        for _ in range(case.threads):
            server.exchange(b"GET /ping HTTP/1.1\r\nHost: bench\r\n\r\n")
        return time.monotonic() - start, server.resident_memory()


def with_response_and_archive(count: int) -> Case:
    plain = eddy_with_routes(count)
    response = "{processors: [{redact: {fields: [ssn]}}], compress: true}"
    defaults = f"response: {response}\n  archive: {{spool: {{output: {{drop: {{}}}}}}}}"
    return replace(plain, threads=8, variables={**plain.variables, "DEFAULTS": defaults})


def main() -> None:
    servers: dict[str, Callable[[int], Case]] = {
        "nginx": nginx_with_routes,
        "eddy": eddy_with_routes,
        "eddy, 8 shards": lambda count: replace(eddy_with_routes(count), threads=8),
        "eddy, 8 shards, `response` and `archive`": with_response_and_archive,
    }
    print("| server | routes | seconds to load | KiB a route |\n|---|--:|--:|--:|")
    for name, case_with in servers.items():
        _, base = load(case_with(FEW))
        for count in MANY:
            seconds, memory = load(case_with(count))
            each = (memory - base) / (count - FEW) / 1024
            print(f"| {name} | {count:,} | {seconds:.2f} | {each:.1f} |")
    print(f"\n{machine.hardware()}.")


if __name__ == "__main__":
    main()
