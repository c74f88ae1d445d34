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
    # Without a body, the request is a GET.
    body: bytes = ORDER
    headers: Mapping[str, str] = field(default_factory=dict)
    tls: bool = False
    # None means the value of --connections.
    connections: int | None = None
    # The HTTP/2 streams that each connection keeps open. None means HTTP/1.1.
    streams: int | None = None
    path: str = "/post"
    # How many different bearer tokens the requests carry.
    tokens: int = 0
    # Whether the body is a WebSocket message, which the upstream sends back.
    websocket: bool = False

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


def page_of_rows(size: int) -> bytes:
    """About `size` bytes of nested rows, with floats, accents and escapes, and keys in no order."""
    source = random.Random(size)
    words = ["café", "naïve", "Zürich", "São Paulo", "order", "river", "stone", "quick", "lorem"]

    def row() -> dict[str, Any]:
        return {
            "id": source.randrange(10**7),
            "name": " ".join(source.sample(words, source.randint(1, 4))),
            "price": source.randrange(1000) + source.choice([0.25, 0.5, 0.99]),
            "active": source.random() < 0.5,
            "place": {"lon": source.randrange(9000) + 0.125, "lat": source.randrange(9000) + 0.75},
            "tags": source.sample(words, source.randint(1, 4)),
            "note": source.choice([None, None, 'Ring "twice"\n']),
            "created_at": f"2026-03-{source.randint(10, 28)}T12:{source.randint(10, 59)}:45Z",
        }

    page = {
        "page": 1,
        "card": {"number": "4111111111111111"},
        "rows": [row() for _ in range(size // 198)],
    }
    return compact(page)


def compact(document: Any) -> bytes:
    return json.dumps(document, separators=(",", ":"), ensure_ascii=False).encode()


PAGE = page_of_rows(16_000)
BROWSING = Workload(
    b"",
    {
        "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0",
        "Accept": "application/json, text/plain, */*",
        "Accept-Language": "en-GB,en;q=0.9,de;q=0.8",
        "Accept-Encoding": "gzip, deflate, br, zstd",
        "Referer": "https://shop.example/orders",
        "Sec-Fetch-Dest": "empty",
        "Sec-Fetch-Mode": "cors",
        "Sec-Fetch-Site": "same-origin",
        "Sec-Ch-Ua-Platform": '"Linux"',
        "Cookie": "; ".join(f"name{n}={hashlib.sha256(bytes(n)).hexdigest()}" for n in range(5)),
    },
    path="/page.json?page=1&sort=created_at&status=open",
)


def upstream_reply(body: bytes) -> Any:
    return {"accepted": True, "bytes": len(body)}


def orders_without_card(body: bytes) -> Any:
    document = json.loads(body)
    for order in document if isinstance(document, list) else [document]:
        del order["card"]
    return document


def without_card(body: bytes) -> Any:
    """The upstream's reply to one order or several, once their cards are removed."""
    return upstream_reply(compact(orders_without_card(body)))


def mapped_order(body: bytes) -> Any:
    """What order.blobl makes of the order, worked out without eddy."""
    order = json.loads(body)
    del order["card"]
    email = order["customer"]["email"].lower()
    order["customer"]["email"] = hashlib.sha256(email.encode()).hexdigest()
    order["total"] = sum(item["qty"] * item["cents"] for item in order["items"])
    order["items"] = [item for item in order["items"] if item["qty"] > 0]
    return order
