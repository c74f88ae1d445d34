"""What callers send, and what they must get back."""

import hashlib
import json
import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[1] / "data"
ORDER = (DATA / "order.json").read_bytes()
MAPPING = (DATA / "order.blobl").read_text()
# The upstream serves the reply as a file, whose extension gives it gRPC's Content-Type.
GRPC_METHOD = "/shop.Orders/Place.grpc"


@dataclass(frozen=True)
class Workload:
    body: bytes = ORDER
    headers: Mapping[str, str] = field(default_factory=dict)
    tls: bool = False
    # None means the value of --connections.
    connections: int | None = None
    # The HTTP/2 streams that each connection keeps open. None means HTTP/1.1.
    streams: int | None = None
    path: str = "/post"

    @property
    def is_grpc(self) -> bool:
        return self.path == GRPC_METHOD


def _grpc_message(content: bytes) -> bytes:
    return b"\0" + len(content).to_bytes(4) + content


GRPC_REPLY = _grpc_message(b'{"accepted":true}')
GRPC_CALL = Workload(
    _grpc_message(ORDER), {"Content-Type": "application/grpc", "TE": "trailers"}, path=GRPC_METHOD
)


def padded_order(size: int) -> bytes:
    empty = ORDER.rstrip().removesuffix(b"}") + b',"note":""}'
    return empty[:-2] + b"x" * (size - len(empty)) + empty[-2:]


def many_orders(count: int) -> bytes:
    return b"[" + b",".join([ORDER] * count) + b"]"


def varied_orders(count: int) -> bytes:
    """Orders whose values differ. Copies of one order would compress to almost nothing."""
    source = random.Random(0)

    def scramble(found: re.Match[bytes]) -> bytes:
        return bytes(source.sample(found[0], len(found[0])))

    return re.sub(rb'(?<=:")[\w @.-]+(?=")|[1-9]+', scramble, many_orders(count))


def upstream_reply(body: bytes) -> Any:
    return {"accepted": True, "bytes": len(body)}


def orders_without_card(body: bytes) -> Any:
    document = json.loads(body)
    for order in document if isinstance(document, list) else [document]:
        del order["card"]
    return document


def without_card(body: bytes) -> Any:
    """The upstream's reply to one order or several, once their cards are removed."""
    return upstream_reply(json.dumps(orders_without_card(body), separators=(",", ":")).encode())


def mapped_order(body: bytes) -> Any:
    """What order.blobl makes of the order, worked out without eddy."""
    order = json.loads(body)
    del order["card"]
    email = order["customer"]["email"].lower()
    order["customer"]["email"] = hashlib.sha256(email.encode()).hexdigest()
    order["total"] = sum(item["qty"] * item["cents"] for item in order["items"])
    order["items"] = [item for item in order["items"] if item["qty"] > 0]
    return order
