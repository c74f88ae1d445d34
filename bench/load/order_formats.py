"""A list of orders in Avro and in Protobuf, by those formats' own libraries."""

import json
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import schemas
from errors import BenchmarkError
from workloads import DATA, ORDER

# What a new registry gives its first schema.
SCHEMA_ID = 1


def _avro_type(name: str, sample: Any) -> Any:
    if isinstance(sample, dict):
        fields = [{"name": key, "type": _avro_type(key, one)} for key, one in sample.items()]
        return {"type": "record", "name": name.title(), "fields": fields}
    if isinstance(sample, list):
        return {"type": "array", "items": _avro_type(name, sample[0])}
    return "int" if isinstance(sample, int) else "string"


AVRO_SCHEMA = _avro_type("all", {"id": "", "orders": [json.loads(ORDER)]})


def to_avro(text: bytes) -> bytes:
    """In the registry's wire format."""
    return bytes(schemas.header(SCHEMA_ID) + schemas.to_avro(AVRO_SCHEMA, json.loads(text)))


def from_avro(data: bytes) -> Any:
    header = schemas.header(SCHEMA_ID)
    if not data.startswith(header):
        raise BenchmarkError(f"expected the ID of schema {SCHEMA_ID}, not {data[:40]!r}")
    return schemas.from_avro(AVRO_SCHEMA, data.removeprefix(header))


@cache
def _protos() -> Any:
    with tempfile.TemporaryDirectory(prefix="eddy-bench-") as folder:
        return schemas.Protos(Path(folder), orders=(DATA / "orders.proto").read_text())


def to_protobuf(text: bytes) -> bytes:
    return bytes(_protos().message("shop.Orders", json.loads(text)).SerializeToString())


def from_protobuf(data: bytes) -> Any:
    return _protos().json(
        "shop.Orders", data, preserving_proto_field_name=True, including_default_value_fields=True
    )
