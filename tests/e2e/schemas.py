"""Schemas, other programs' codecs for them, and a scripted schema registry."""

import io
import json
import subprocess
from urllib.parse import unquote

import avro.io
import avro.schema
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from harness import Reply

ORDER_PROTO = """
syntax = "proto3";
package shop;
message Order { int32 id = 1; string card = 2; bytes seal = 3; }
"""
ORDER_AVRO = {
    "type": "record",
    "name": "Order",
    "namespace": "shop",
    "fields": [
        {"name": "id", "type": "int"},
        {"name": "note", "type": ["null", "string"], "default": None},
    ],
}


class Protos:
    """Saves .proto files in `folder`/protos, and compiles them with protoc."""

    def __init__(self, folder, **files):
        self.path = folder / "protos"
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / f"{name}.proto").write_text(text)
        compiled = folder / "protos.bin"
        command = ["protoc", "-I.", "-I/usr/include", "--include_imports", f"-o{compiled}"]
        subprocess.run(command + [f"{name}.proto" for name in files], cwd=self.path, check=True)
        self.pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file:
            self.pool.Add(file)
        self._factory = message_factory.MessageFactory(self.pool)

    def type(self, name):
        return self._factory.GetPrototype(self.pool.FindMessageTypeByName(name))

    def message(self, name, document):
        return json_format.ParseDict(document, self.type(name)(), descriptor_pool=self.pool)

    def json(self, name, data, **options):
        message = self.type(name).FromString(data)
        return json_format.MessageToDict(message, descriptor_pool=self.pool, **options)


def to_avro(schema, datum):
    out = io.BytesIO()
    writer = avro.io.DatumWriter(avro.schema.parse(json.dumps(schema)))
    writer.write(datum, avro.io.BinaryEncoder(out))
    return out.getvalue()


def from_avro(schema, data):
    reader = avro.io.DatumReader(avro.schema.parse(json.dumps(schema)))
    return reader.read(avro.io.BinaryDecoder(io.BytesIO(data)))


def header(schema_id):
    return b"\0" + schema_id.to_bytes(4, "big")


def registration(schema, kind="AVRO", references=None):
    """The body that registers a schema. `references` has the subject for each name."""
    return {
        "schema": schema if isinstance(schema, str) else json.dumps(schema),
        "references": [
            {"name": name, "subject": subject, "version": 1}
            for name, subject in (references or {}).items()
        ],
    } | ({} if kind == "AVRO" else {"schemaType": kind})


class ScriptedRegistry:
    """Makes an `Upstream` answer as a registry does, so that a test can count and hold requests."""

    def __init__(self, upstream):
        self.url = upstream.url
        self._answers = {}
        self._last_id = 0
        upstream.handler = self.answer

    def register(self, subject, *arguments, **options):
        self._last_id += 1
        known = registration(*arguments, **options)
        self._answers[f"/schemas/ids/{self._last_id}"] = known
        self._answers[f"/subjects/{subject}/versions/latest"] = known | {"id": self._last_id}
        self._answers.setdefault(f"/subjects/{subject}/versions/1", known | {"id": self._last_id})
        return self._last_id

    def answer(self, request):
        known = self._answers.get(unquote(request.target))
        return Reply(200, json.dumps(known)) if known else Reply(404, '{"error_code": 40403}')
