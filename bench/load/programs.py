"""How each program is started. Commands take the same `${NAME}`s as configs."""

import os
from dataclasses import dataclass
from pathlib import Path

from harness import BINARY, ROOT

TOOLS = Path(os.environ.get("EDDY_BENCH_TOOLS", ROOT / "build/bench-tools"))


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str, ...]
    version_command: tuple[str, ...] = ()
    has_ready_path: bool = False


EDDY = Program(
    "eddy",
    (str(BINARY), "run", "--threads", "${THREADS}", "${CONFIG}"),
    (str(BINARY), "--version"),
    has_ready_path=True,
)
NGINX = Program(
    "nginx", ("nginx", "-e", "stderr", "-p", "${FOLDER}", "-c", "${CONFIG}"), ("nginx", "-v")
)
HAPROXY = Program("haproxy", ("haproxy", "-db", "-f", "${CONFIG}"), ("haproxy", "-v"))
# Without --conf, nghttpx would read the system's config.
NGHTTPX = Program("nghttpx", ("nghttpx", "--conf=${CONFIG}"), ("nghttpx", "--version"))
H2O = Program("h2o", ("h2o", "--conf", "${CONFIG}"), ("h2o", "--version"))
NGHTTPD = Program(
    "nghttpd",
    (
        *("nghttpd", "--address=127.0.0.1", "--no-tls", "--htdocs=${FILES}"),
        *("--mime-types-file=${CONFIG}", "--no-content-length", "--trailer=grpc-status: 0"),
        "${PORT}",
    ),
)
BENTO = Program(
    "bento",
    (
        *("env", "GOMAXPROCS=${THREADS}", "GOGC=${GOGC}", "AWS_EC2_METADATA_DISABLED=true"),
        "${BENTO}",
        "-c",
        "${CONFIG}",
    ),
    ("${BENTO}", "--version"),
    has_ready_path=True,
)
RELAY = Program("relay", (str(TOOLS / "relay"), "${PORT}", "${UPSTREAM_PORT}"))
