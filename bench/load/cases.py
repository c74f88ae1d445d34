"""What is measured, and what each case must answer."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import BINARY

HERE = Path(__file__).resolve().parent
ORDER = HERE.parent / "data/order.json"
MAPPING = HERE.parent / "data/order.blobl"


@dataclass(frozen=True)
class Program:
    name: str
    command: Callable[[Path], list[str]]
    version_command: tuple[str, ...]


EDDY = Program(
    "eddy",
    lambda config: [str(BINARY), "run", "--threads", "1", str(config)],
    (str(BINARY), "--version"),
)
NGINX = Program(
    "nginx",
    lambda config: ["nginx", "-e", "stderr", "-p", str(config.parent), "-c", str(config)],
    ("nginx", "-v"),
)
HAPROXY = Program(
    "haproxy",
    lambda config: ["haproxy", "-db", "-f", str(config)],
    ("haproxy", "-v"),
)


def upstream_reply() -> Any:
    return {"accepted": True, "bytes": ORDER.stat().st_size}


def mapped_order() -> Any:
    """What order.blobl makes of the order, worked out without eddy."""
    order = json.loads(ORDER.read_bytes())
    del order["card"]
    email = order["customer"]["email"].lower()
    order["customer"]["email"] = hashlib.sha256(email.encode()).hexdigest()
    order["total"] = sum(item["qty"] * item["cents"] for item in order["items"])
    order["items"] = [item for item in order["items"] if item["qty"] > 0]
    return order


@dataclass(frozen=True)
class Case:
    name: str
    program: Program
    config: Path
    expected_reply: Callable[[], Any] = upstream_reply
    archives: bool = False
    needs_token: bool = False


UPSTREAM = Case("upstream", NGINX, HERE / "upstream.nginx.conf")
BASELINE = Case("nginx", NGINX, HERE / "nginx.conf")
CASES = [
    BASELINE,
    Case("haproxy", HAPROXY, HERE / "haproxy.cfg"),
    Case("eddy", EDDY, HERE / "eddy.yaml"),
    Case("eddy-forward", EDDY, HERE / "eddy-forward.yaml"),
    Case("eddy-kafka", EDDY, HERE / "eddy-kafka.yaml", archives=True),
    Case("eddy-spool", EDDY, HERE / "eddy-spool.yaml", archives=True),
    Case("eddy-json", EDDY, HERE / "eddy-json.yaml"),
    Case("eddy-token", EDDY, HERE / "eddy-token.yaml", needs_token=True),
    Case("eddy-mapping", EDDY, HERE / "eddy-mapping.yaml", mapped_order),
]
