"""What follows from parsed values having a budget."""

import json

import pytest

from harness import Reply, assert_problem, eventually

MIB = 1 << 20
TIGHT = {"max_body_bytes": MIB, "max_buffered_bytes": 16 * MIB, "max_value_bytes": 4 * MIB}
TOO_MUCH_FOR_TIGHT = json.dumps({"card": "4111", "pad": [[]] * 300_000}, separators=(",", ":"))
SMALL_BUDGET = {"max_buffered_bytes": 8 * MIB}
# 13 MB once parsed: more than that budget, and less than one parse may take.
ROWS = json.dumps([{"pairs": [[1, 2]] * 200}] * 600, separators=(",", ":"))
SPLIT_AND_COUNT = [
    {"unarchive": {"format": "json_array"}},
    {"mapping": "root = if batch_index() == 0 { batch_size() } else { deleted() }"},
]


def serving(*steps, **sections):
    usual = {"input": {"http_server": {"timeout": "1m"}}, "output": {"sync_response": {}}}
    return json.dumps({**usual, "pipeline": {"processors": steps}, **sections})


@pytest.mark.parametrize(
    "step",
    [
        {"mapping": 'root = this.without("card").catch(content())'},
        {"mapping": 'root.card = this.card.or("none")'},
        {"mapping": 'root.card = json("card").catch("none")'},
        {"mutation": "root.size = content().length()"},
    ],
)
def test_a_document_that_does_not_fit_is_not_taken_for_a_broken_one(eddy, step):
    proxy = eddy(serving(step, limits=TIGHT))
    refusal = assert_problem(proxy.post(TOO_MUCH_FOR_TIGHT), 413)
    assert "limits.max_buffered_bytes" in refusal["detail"]
    assert proxy.post("not JSON").status == 200


def test_a_response_does_not_quote_such_a_document_as_text(eddy):
    answer = {"http_response": {"type": "json", "source": "upstream_stream"}}
    proxy = eddy(serving(limits=TIGHT, output=answer))
    assert proxy.post("[1]").json() == [1]
    assert_problem(proxy.post(TOO_MUCH_FOR_TIGHT), 413)


def test_a_mutation_of_metadata_needs_no_document(eddy):
    proxy = eddy(serving({"mutation": "meta size = content().length()"}, limits=TIGHT))
    assert proxy.post(TOO_MUCH_FOR_TIGHT).text == TOO_MUCH_FOR_TIGHT


def test_a_document_that_fills_the_budget_can_be_split(eddy):
    assert eddy(serving(*SPLIT_AND_COUNT, limits=SMALL_BUDGET)).post(ROWS).json() == 600


UNPACK_A_COPY = {
    "branch": {
        "processors": [{"compress": {"algorithm": "gzip"}}, {"decompress": {"algorithm": "gzip"}}]
    }
}
ASK_A_SERVICE = {
    "branch": {"request_map": 'root = ""', "processors": [{"http": {"url": "${UPSTREAM}"}}]}
}


@pytest.mark.parametrize("step", [UNPACK_A_COPY, ASK_A_SERVICE], ids=["decompress", "http"])
def test_its_own_document_does_not_crowd_a_caller_out(eddy, upstream, step):
    upstream.answer(Reply(body="a" * 200_000))
    steps = {"mapping": "root = this"}, step, {"mapping": "root = this.length()"}
    assert eddy(serving(*steps, limits=SMALL_BUDGET)).post(ROWS).json() == 600


@pytest.mark.parametrize(
    "steps",
    [
        SPLIT_AND_COUNT,
        [{"mapping": "root = this"}, UNPACK_A_COPY, {"mapping": "root = this.length()"}],
        [{"mapping": "root = this"}, ASK_A_SERVICE, {"mapping": "root = this.length()"}],
    ],
    ids=["unarchive", "decompress", "http"],
)
def test_its_own_document_does_not_keep_an_entry_in_the_journal(eddy, upstream, steps):
    upstream.answer(Reply(body="a" * 200_000))
    spool = {"spool": {"output": {"file": {"path": "counts.txt"}, "processors": steps}}}
    proxy = eddy(serving(limits=SMALL_BUDGET, output=spool))
    assert proxy.post(ROWS).status == 200
    eventually(lambda: eddy.lines("counts.txt") == ["600"], "the entry to be delivered")


@pytest.mark.parametrize(
    ("mapping", "counted"),
    [("root = this", True), ("meta a = 1\nroot = this", True), ("root.n = this.length()", False)],
)
def test_a_document_counts_for_as_long_as_a_mapping_keeps_it(eddy, upstream, mapping, counted):
    upstream.hold()
    proxy = eddy(serving({"mapping": mapping}, output={"http_client": {"url": upstream.url}}))
    caller = proxy.begin(ROWS)
    upstream.await_requests(1)
    in_memory = proxy.metrics()("eddy_buffered_bytes")
    upstream.release()
    assert caller.response().status == 200
    assert (in_memory > 8 * MIB) == counted
