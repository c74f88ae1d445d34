"""The admin calls that `scripts/bench --commands` times. A figure is the server's cost of one."""

import json
from collections.abc import Callable

from command_jobs import Bench, Cost, Job, set_aside
from errors import BenchmarkError
from harness import Client, cpu_seconds, eventually, free_port, peak_memory, request_bytes
from harness.system import HOST
from workloads import page_of_rows

_CALLS = 3


def _with_routes(bench: Bench, count: int) -> None:
    """An item is a tenth of a route."""
    routes = [{"path": f"/{n}/", "proxy": f"http://{HOST}:9"} for n in range(count // 10)]
    bench.write_config(http={"address": f"{HOST}:{free_port()}"}, routes=routes)


def _with_failures(bench: Bench, count: int) -> None:
    set_aside(bench, count)
    bench.write_config(
        http={"address": f"{HOST}:{free_port()}"},
        input={"http_server": {}},
        output={"spool": {"output": {"reject": "no"}}},
    )


def _playground(count: int) -> str:
    """An item is ten bytes of input."""
    rows = page_of_rows(10 * count).decode()
    return json.dumps({"mapping": "root = this.rows.map_each(row -> row.id)", "input": rows})


def _call(
    target: str,
    prepare: Callable[[Bench, int], None] = _with_routes,
    body: Callable[[int], str] | None = None,
) -> Job:
    def run(bench: Bench, count: int) -> Cost:
        prepare(bench, 10 if body else count)
        admin = Client(free_port())
        with bench.start("run", "--admin", f"{HOST}:{admin.port}", "config.yaml") as server:
            try:
                eventually(admin.is_listening, "the admin API to start")
                token = (bench.folder / "eddy-data/admin.token").read_text().strip()
                sent = body(count) if body else ""
                headers = {"Authorization": f"Bearer {token}"}
                request = request_bytes(sent, target, headers, "POST" if body else "GET")

                def status() -> int:
                    with admin.connect() as connection:
                        return connection.send(request).response().status

                eventually(lambda: status() != 503, "the pipeline to start")
                before = cpu_seconds(server.pid)
                if (statuses := {status() for _ in range(_CALLS)}) != {200}:
                    raise BenchmarkError(f"{target} gave {statuses}")
                return Cost((cpu_seconds(server.pid) - before) / _CALLS, peak_memory(server.pid))
            finally:
                server.kill()

    return Job(run, bento_has_it=False)


ADMIN_JOBS = {
    "admin-graph": _call("/v1/graph"),
    "admin-stats": _call("/v1/stats"),
    "admin-health": _call("/v1/health"),
    "admin-archives": _call("/v1/archives"),
    "admin-failures": _call("/v1/failures", _with_failures),
    "admin-entries": _call("/v1/failures/entries", _with_failures),
    "admin-playground": _call("/v1/playground", body=_playground),
}
