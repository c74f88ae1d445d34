"""The manual's configs for Protobuf and schema registries."""

from contextlib import closing

import grpc
import pytest

import manual_reader
from grpc_service import Service, channel_to
from harness.system import PATIENCE
from manual import covers
from schemas import ORDER_AVRO, ORDER_PROTO, Protos, ScriptedRegistry

reader = manual_reader.reader


@pytest.fixture
def order(reader):
    return Protos(reader.eddy.folder, order=ORDER_PROTO).type("shop.Order")


@pytest.fixture
def service(reader):
    with closing(Service("shop.Orders")) as server:
        reader.ports[50051] = server.port
        yield server


@covers("schemas.md#protobuf", "config")
def test_json_becomes_protobuf(reader, order, config):
    assert order.FromString(reader.start(config).post('{"id": 7}').body) == order(id=7)


@covers("schemas.md#grpc", "config")
def test_a_response_is_redacted(reader, order, service, config):
    reader.start(config)
    with channel_to(reader.ports[8080]) as channel:
        unary = channel.unary_unary("/shop.Orders/Unary")
        sent = order(id=7, card="4111").SerializeToString()
        answer, call = unary.with_call(sent, metadata=[("note", "a")], timeout=PATIENCE)
        assert order.FromString(answer) == order(id=7, card="***")
        assert list(call.trailing_metadata()) == [("note", "a")]
        service.fails_with = grpc.StatusCode.NOT_FOUND
        with pytest.raises(grpc.RpcError) as raised:
            unary(sent, timeout=PATIENCE)
        assert raised.value.code() == grpc.StatusCode.NOT_FOUND


@covers("schemas.md#archiving-grpc-calls-as-json", "config")
def test_calls_are_archived_as_json(reader, order, service, config):
    reader.start(config)
    first, second = order(id=1, card="4111"), order(seal=b"\xff")
    parts = [first.SerializeToString(), second.SerializeToString()]
    with channel_to(reader.ports[8080]) as channel:
        joined = channel.stream_unary("/shop.Orders/Join")(iter(parts), timeout=PATIENCE)
        assert joined == b"".join(parts)
        for sent in (parts[0], b"4111 is no order"):
            assert channel.unary_unary("/shop.Orders/Unary")(sent, timeout=PATIENCE) == sent
    stream, text, broken = reader.eddy.json_lines("calls.jsonl")
    hidden = {"id": 1, "card": "***"}
    assert stream["request"]["messages"] == [hidden, {"seal": "/w=="}]
    assert stream["response"]["messages"] == [hidden | {"seal": "/w=="}]
    assert text["request"]["messages"] == text["response"]["messages"] == [hidden]
    for side in ("request", "response"):
        assert "body" not in stream[side]
        assert not {"body", "messages"} & set(broken[side])


@covers("schemas.md#a-schema-registry", "config")
def test_a_message_is_encoded_and_decoded(reader, upstream, config):
    ScriptedRegistry(upstream).register("orders-value", ORDER_AVRO)
    assert reader.start(config).post('{"id": 7}').json() == {"id": 7, "note": None}
