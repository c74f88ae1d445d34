"""The `protobuf` processor, checked against Google's own library and a real gRPC service."""

import json
import random
import zlib
from contextlib import closing

import grpc
import pytest
from google.protobuf.message import DecodeError

from grpc_service import Service, channel_to
from harness import assert_problem
from harness.system import PATIENCE
from schemas import ORDER_PROTO, Protos

SCALARS = {
    "int32": [-(2**31), 2**31 - 1],
    "sint32": [-(2**31), 2**31 - 1],
    "sfixed32": [-(2**31), 7],
    "uint32": [2**32 - 1],
    "fixed32": [2**32 - 1],
    "int64": [str(-(2**63)), str(2**63 - 1)],
    "sint64": [str(-(2**63)), str(2**63 - 1)],
    "sfixed64": ["-1"],
    "uint64": [str(2**64 - 1)],
    "fixed64": [str(2**64 - 1)],
    "float": [0.1, "Infinity", -3e38],
    "double": [0.1, "NaN", "-Infinity", 1e300],
    "bool": [True],
    "string": ["é\0\U0001f600"],
    "bytes": ["/wD+"],
}
KNOWN = ["any", "duration", "field_mask", "struct", "timestamp", "wrappers"]
ALL_PROTO = (
    'syntax = "proto3"; import "shop/order.proto";'
    + "".join(f'import "google/protobuf/{name}.proto";' for name in KNOWN)
    + "message All {"
    + "".join(
        f"{name} one_{name} = {20 + i}; repeated {name} many_{name} = {40 + i};"
        for i, name in enumerate(SCALARS)
    )
    + """
      enum Colour { RED = 0; GREEN = 1; }
      oneof choice { int32 number = 1; string text = 2; }
      All inner = 3;
      repeated shop.Order orders = 4;
      map<string, shop.Order> by_name = 5;
      map<sint64, Colour> by_number = 6;
      map<bool, string> by_truth = 7;
      optional int32 maybe = 8 [json_name = "perhaps"];
      repeated Colour colours = 9;
      google.protobuf.Timestamp time = 10;
      repeated google.protobuf.Duration lengths = 11;
      google.protobuf.Struct loose = 12;
      repeated google.protobuf.Any packed = 13;
      google.protobuf.FieldMask mask = 14;
      google.protobuf.Int64Value boxed = 15;
      google.protobuf.Value anything = 16;
    }"""
)
OLD_PROTO = """syntax = "proto2";
message Old {
  required int32 id = 1; optional int32 size = 2 [default = 5]; repeated int32 n = 3;
}"""
DOCUMENTS = [
    {},
    {f"one{name.title()}": values[0] for name, values in SCALARS.items()},
    {f"many{name.title()}": values for name, values in SCALARS.items()},
    {"number": 0, "perhaps": 0, "inner": {"inner": {"text": "x" * 300}}},
    {"orders": [{}, {"id": 1}], "colours": ["GREEN", "RED", 7]},
    {"byName": {"": {}, "a": {"id": 1}}, "byNumber": {"-5": "GREEN"}, "byTruth": {"false": ""}},
    {"time": "1969-12-31T23:59:59.250Z", "lengths": ["-0.500s", "3s", "1.000000001s"]},
    {"loose": {"a": [1.5, None, {"b": False}, "c", []]}, "anything": None},
    {"mask": "oneBool,inner.byName", "boxed": "0"},
    {
        "packed": [
            {"@type": "type.googleapis.com/shop.Order", "id": 3},
            {"@type": "type.googleapis.com/google.protobuf.Duration", "value": "1s"},
        ]
    },
]


@pytest.fixture
def protos(tmp_path):
    return Protos(tmp_path, all=ALL_PROTO, old=OLD_PROTO, **{"shop/order": ORDER_PROTO})


def step(operator, message="All", **fields):
    own = {"operator": operator, "message": message, "import_paths": ["protos"]}
    return {"protobuf": own | fields}


@pytest.fixture
def converter(eddy, protos):
    """Starts eddy with a route for each operator."""

    def start(top=None, **fields):
        routes = [
            {"path": f"/{name}", "processors": [step(name, **fields)]}
            | {"output": {"sync_response": {}}}
            for name in ("to_json", "from_json")
        ]
        return eddy(json.dumps({"routes": routes} | (top or {})))

    return start


def test_both_ways_agree_with_googles_library(converter, protos):
    proxy = converter()
    for document in DOCUMENTS:
        data = protos.message("All", document).SerializeToString()
        assert proxy.post(data, "/to_json").json() == protos.json("All", data)
        written = proxy.post(json.dumps(document), "/from_json")
        assert written.status == 200, written
        assert protos.json("All", written.body) == protos.json("All", data)
        assert len(written.body) == len(data)


def test_joined_messages_are_merged_as_googles_library_does(converter, protos):
    proxy = converter()
    others = [{"text": "a", "inner": {"oneBool": True}}, {"oneInt32": 4, "byName": {"a": {}}}]
    parts = [protos.message("All", one).SerializeToString() for one in DOCUMENTS + others]
    choose = random.Random(19)
    for _ in range(40):
        data = b"".join(choose.choices(parts, k=6))
        assert proxy.post(data, "/to_json").json() == protos.json("All", data)


def test_a_cut_message_is_refused_where_googles_library_refuses_it(converter, protos):
    proxy = converter()
    data = protos.message("All", DOCUMENTS[1] | DOCUMENTS[5]).SerializeToString()
    for size in range(len(data)):
        answer = proxy.post(data[:size], "/to_json")
        try:
            expected = protos.json("All", data[:size])
        except DecodeError:
            assert_problem(answer, 400)
        else:
            assert answer.json() == expected


def test_other_spellings_are_read(converter, protos):
    given = {"one_int32": "5", "oneInt64": 2**62, "oneUint64": 2**63, "oneDouble": "1.5"}
    given |= {"oneUint32": 1e3, "oneBytes": "_wD-", "inner": None, "colours": [1]}
    given |= {"time": "2020-01-01T01:00:00+01:00"}
    written = converter().post(json.dumps(given), "/from_json").body
    assert protos.type("All").FromString(written) == protos.message("All", given)


def test_bad_input_is_refused_with_its_cause_and_is_not_logged(converter, protos):
    proxy = converter()
    for document, cause in [
        ({"s3cret": 1}, "All has no such field: s3cret"),
        ({"oneInt32": 2**31}, "All.one_int32 is not a valid int32"),
        ({"oneInt32": 1.5}, "not a valid int32"),
        ({"oneUint64": "-1"}, "not a valid uint64"),
        ({"oneFloat": 1e39}, "not a valid float"),
        ({"colours": ["s3cret"]}, "not a valid enum"),
        ({"manyString": [None]}, "not a valid string"),
        ({"number": 1, "text": "a"}, "oneof"),
        ({"oneBool": True, "one_bool": True}, "both of its names"),
        ({"time": "s3cret"}, "Timestamp is not valid"),
        ({"lengths": ["1xs"]}, "Duration is not valid"),
        ({"packed": [{"@type": "a/s3cret"}]}, "@type"),
        ([], "must be an object"),
    ]:
        assert (
            cause in assert_problem(proxy.post(json.dumps(document), "/from_json"), 400)["detail"]
        )
    deep = innermost = protos.type("All")()
    for _ in range(101):
        innermost = innermost.inner
    innermost.number = 1
    for data, cause in [
        (b"\x12\x01\xff", "not UTF-8 in All.text"),
        (b"\x10\x01", "wrong wire type for All.text"),
        (b"\x12\xff\xff\xff\xff\x0f", "ends too soon"),
        (b"\0\0", "bad field number"),
        (b"\x52\x07\x08\xff\xff\xff\xff\xff\x7f", "range of google.protobuf.Timestamp"),
        (deep.SerializeToString(), "nested too deeply"),
    ]:
        assert cause in assert_problem(proxy.post(data, "/to_json"), 400)["detail"]
    assert "s3cret" not in proxy.log


def test_the_options(converter, protos):
    proxy = converter(use_proto_names=True, emit_unpopulated=True, discard_unknown=True)
    written = proxy.post('{"x": 1, "oneBool": true, "colours": ["BLUE", "GREEN"]}', "/from_json")
    assert protos.json("All", written.body) == {"oneBool": True, "colours": ["GREEN"]}
    read = proxy.post(written.body + b"\xf8\x07\x01", "/to_json").json()
    expected = protos.json(
        "All", written.body, including_default_value_fields=True, preserving_proto_field_name=True
    )
    unset = ["inner", "time", "loose", "mask", "boxed", "anything"]
    assert read == expected | dict.fromkeys(unset)


def test_proto2_keeps_zeros_and_requires_fields(converter):
    proxy = converter(message="Old")
    data = b"\x08\x00\x10\x00\x18\x01\x18\x02"
    assert proxy.post('{"id": 0, "size": 0, "n": [1, 2]}', "/from_json").body == data
    assert proxy.post(data, "/to_json").json() == {"id": 0, "size": 0, "n": [1, 2]}
    assert "Old.id" in assert_problem(proxy.post("{}", "/from_json"), 400)["detail"]
    assert "Old.id" in assert_problem(proxy.post(b"", "/to_json"), 400)["detail"]


def test_a_message_that_expands_in_memory_fails_alone(converter):
    proxy = converter(
        {
            "limits": {
                "max_buffered_bytes": "4MiB",
                "max_body_bytes": "1MiB",
                "max_value_bytes": "1MiB",
            }
        }
    )
    assert_problem(proxy.post(b"\x22\x00" * 400_000, "/to_json"), 413)
    assert proxy.post(b"\x22\x00", "/to_json").json() == {"orders": [{}]}


@pytest.mark.parametrize(
    ("fields", "extra", "cause"),
    [
        ({"message": "Other"}, "", "no .proto file declares the message Other"),
        ({"bsr": [{"module": "a/b"}]}, "", "does not support"),
        ({}, "message {", "extra.proto:1:9"),
        ({}, 'import "gone.proto";', "extra.proto imports gone.proto, which is missing"),
        ({}, 'import "extra.proto";', "imports itself"),
        pytest.param({}, "message A {" * 50_000, "nested too deeply", id="deep"),
    ],
)
def test_lint_names_what_is_wrong(eddy, protos, fields, extra, cause):
    (protos.path / "extra.proto").write_text(extra)
    route = {"processors": [step("to_json", **fields)], "output": {"sync_response": {}}}
    linted = eddy.lint(json.dumps({"routes": [route]}))
    assert linted.returncode != 0
    assert cause in linted.stdout + linted.stderr


@pytest.mark.parametrize("use_proto_names", [False, True])
@pytest.mark.parametrize("names", [["card_no", "paid_by.iban_2"], ["cardNo", "paidBy.iban2"]])
def test_redact_finds_a_field_by_either_of_its_names(eddy, use_proto_names, names):
    text = """syntax = "proto3";
        message Pay { string card_no = 1; Pay paid_by = 2; string iban_2 = 3; string card = 4; }"""
    pay = Protos(eddy.folder, pay=text).type("Pay")
    steps = [
        step("to_json", "Pay", use_proto_names=use_proto_names),
        {"redact": {"fields": names}},
        step("from_json", "Pay"),
    ]
    proxy = eddy(json.dumps({"routes": [{"processors": steps, "output": {"sync_response": {}}}]}))
    sent = pay(card_no="4111", card="visa", paid_by=pay(iban_2="DE89"))
    got = pay.FromString(proxy.post(sent.SerializeToString()).body)
    assert got == pay(card_no="***", card="visa", paid_by=pay(iban_2="***"))


class TestGrpc:
    @pytest.fixture
    def service(self):
        with closing(Service()) as server:
            yield server

    @staticmethod
    def redacting(framing):
        return [
            step("to_json", "shop.Order", framing=framing),
            {"redact": {"fields": ["card"]}},
            step("from_json", "shop.Order", framing=framing),
        ]

    @pytest.mark.parametrize("compression", list(grpc.Compression))
    def test_a_request_is_redacted(self, eddy, protos, service, compression):
        proxy = eddy(
            json.dumps({"routes": [{"proxy": service.url, "processors": self.redacting("grpc")}]})
        )
        order = protos.type("shop.Order")
        with channel_to(proxy.port) as channel:
            call = channel.unary_unary("/test.Echo/Unary")
            sent = order(id=1, card="4" * 100_000).SerializeToString()
            answer = call(sent, timeout=PATIENCE, compression=compression)
            assert order.FromString(answer) == order(id=1, card="***")
            with pytest.raises(grpc.RpcError) as raised:
                call(b"\x12\x05", timeout=PATIENCE)
        assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT
        assert service.calls == 1

    def test_a_stream_is_redacted_and_keeps_its_status(self, eddy, protos, service):
        response = {"processors": self.redacting("grpc_stream")}
        proxy = eddy(json.dumps({"routes": [{"proxy": service.url, "response": response}]}))
        order = protos.type("shop.Order")
        service.fails_with = grpc.StatusCode.DATA_LOSS
        sent = b" ".join(order(id=n, card="4111").SerializeToString() for n in (1, 2))
        with channel_to(proxy.port) as channel:
            parts = channel.unary_stream("/test.Echo/Split")(sent, timeout=PATIENCE)
            received = [order.FromString(next(parts)) for _ in range(2)]
            with pytest.raises(grpc.RpcError) as raised:
                next(parts)
        assert received == [order(id=1, card="***"), order(id=2, card="***")]
        assert (raised.value.code(), raised.value.details()) == (service.fails_with, "late")

    def test_bad_framing_is_refused(self, converter):
        proxy = converter({"limits": {"max_body_bytes": "100KiB"}}, framing="grpc")
        bomb = zlib.compress(bytes(200_000))
        for body, status, cause in [
            (b"\x08\x01", 400, "expected a gRPC message"),
            (b"\0\0\0\0\3\x08\x01", 400, "cut off"),
            (bytes(10), 400, "grpc_stream"),
            (b"\1" + len(bomb).to_bytes(4, "big") + bomb, 413, "max_body_bytes"),
        ]:
            assert cause in assert_problem(proxy.post(body, "/to_json"), status)["detail"]
