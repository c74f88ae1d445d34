"""The cases of the `backends` suite. eddy and Bento run the same config, from backends/."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from backend_servers import CUSTOMERS, Backends
from cases import Broker, Case
from order_formats import from_avro, from_protobuf, to_avro, to_protobuf
from programs import BENTO, EDDY
from workloads import Workload, varied_orders

_SIZES = {"1kb": 1, "32kb": 32}
_BINARY = {"Content-Type": "application/octet-stream"}


def _customers(body: bytes) -> Any:
    return CUSTOMERS[: len(json.loads(body)["orders"])]


def _after_workflow(body: bytes) -> Any:
    """What backends/workflow.yaml makes of the orders."""
    document = json.loads(body)
    orders = document["orders"]
    total = sum(item["qty"] * item["cents"] for order in orders for item in order["items"])
    return document | {
        "total": total,
        "cities": [order["customer"]["address"]["city"].upper() for order in orders],
        "free_shipping": total >= 5000,
        "meta": {"workflow": {"succeeded": ["cities", "shipping", "total"]}},
    }


def _jobs(body: bytes) -> dict[str, Case]:
    """A case for each config, by the config's name."""
    answers = Case("", EDDY, None, workload=Workload(body), expected_reply=json.loads)
    acknowledges = replace(answers, expected_reply=lambda _: b"", read_reply=bytes)
    # Go writes the fields of a record or a message in a different order each time.
    converts = replace(answers, reply_in_any_order=True)
    avro, protobuf = Workload(to_avro(body), _BINARY), Workload(to_protobuf(body), _BINARY)
    return {
        "dedupe": replace(acknowledges, has_stored=Backends.has_keys),
        "rate-limit": replace(acknowledges, has_stored=Backends.has_counted),
        "redis": replace(answers, expected_reply=lambda _: "OK", has_stored=Backends.has_value),
        "sql-select": replace(answers, expected_reply=_customers),
        "sql-insert": replace(acknowledges, has_stored=Backends.has_rows),
        "sql-raw": replace(
            answers, expected_reply=lambda _: [{"bytes": len(body)}], has_stored=Backends.has_rows
        ),
        "s3": replace(acknowledges, has_stored=Backends.has_objects),
        "kafka-franz": replace(acknowledges, broker=Broker.REAL),
        "avro-encode": replace(answers, read_reply=from_avro),
        "avro-decode": replace(converts, workload=avro, expected_reply=from_avro),
        "protobuf-encode": replace(converts, read_reply=from_protobuf),
        "protobuf-decode": replace(answers, workload=protobuf, expected_reply=from_protobuf),
        "workflow": replace(answers, expected_reply=_after_workflow),
    }


def backend_cases() -> Iterator[Case]:
    for size, orders in _SIZES.items():
        for job, case in _jobs(b'{"id":"batch_1","orders":%s}' % varied_orders(orders)).items():
            eddy = replace(case, name=f"eddy-{job}-{size}", config=f"backends/{job}.yaml")
            yield eddy
            yield replace(eddy, name=f"bento-{job}-{size}", program=BENTO, baselines=(eddy.name,))
