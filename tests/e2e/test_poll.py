"""The poll input: pages, the stored cursor, and failures of either side."""

import json
import stat
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import HANG_UP, ROOT, Reply, eventually, stays
from pipelines import under

POLL = """
    name: changes
    input:
      poll:
        url: ${UPSTREAM}/changes?after=${! @cursor }
        interval: 1h
        retry_period: 10ms
        records: root = this.items
        cursor: root = this.next
    output:
      file: {path: out.jsonl}
"""


def poll(**fields):
    return under("input.poll", **fields)


def after(request):
    return parse_qs(urlsplit(request.target).query, keep_blank_values=True)["after"][0]


def cursors(upstream):
    return [after(request) for request in upstream.requests]


def page(items, next_cursor=None):
    return Reply(body=json.dumps({"items": items, "next": next_cursor}))


def serve_changes(upstream, changes, size=2):
    """Serves a list, which may grow, with the count of the items so far for a cursor."""

    def handler(request):
        start = int(after(request) or 0)
        items = changes[start : start + size]
        return page(items, start + len(items) if items else None)

    upstream.handler = handler


def to_service(service):
    return {"output": {"http_client": {"url": service.url}}}


def stored(eddy):
    files = sorted((eddy.folder / "eddy-data/cursors").glob("*.json"))
    return [json.loads(file.read_text())["cursor"] for file in files]


def await_output(eddy, expected):
    eventually(lambda: len(eddy.lines("out.jsonl")) >= len(expected), "the records")
    assert eddy.json_lines("out.jsonl") == expected


def stop(server):
    server.terminate()
    assert server.wait() == 0


def test_pages_follow_at_once_and_a_restart_resumes(eddy, upstream):
    changes = [{"id": 1}, "two", 3, None, [5]]
    serve_changes(upstream, changes)
    server = eddy(POLL)
    upstream.await_requests(4)
    assert stays(lambda: cursors(upstream) == ["", "2", "4", "5"])
    assert upstream.requests[0].method == "GET"
    assert "Content-Type" not in upstream.requests[0].headers
    server.process.kill()
    server.wait()
    (file,) = (eddy.folder / "eddy-data/cursors").iterdir()
    assert json.loads(file.read_text()) == {"version": 1, "cursor": 5}
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    changes.append(6)
    eddy(POLL, poll(interval="20ms", initial_cursor=1))
    await_output(eddy, changes)
    changes.append(7)
    await_output(eddy, changes)


def test_the_cursor_waits_for_every_record(eddy, upstream, second_upstream):
    serve_changes(upstream, [1, 2, 3, 4, 5])
    second_upstream.hold("4")
    server = eddy(POLL, to_service(second_upstream))
    second_upstream.await_requests(4)
    assert stays(lambda: stored(eddy) == [2] and cursors(upstream) == ["", "2"])
    server.process.kill()
    server.wait()
    second_upstream.release()
    eddy(POLL, to_service(second_upstream))
    eventually(lambda: stored(eddy) == [5], "the last cursor")
    assert second_upstream.bodies == ["1", "2", "3", "4", "3", "4", "5"]


def test_a_dead_output_does_not_hold_up_the_stop_or_lose_a_page(eddy, upstream, second_upstream):
    serve_changes(upstream, [1, 2])
    second_upstream.answer(Reply(503))
    server = eddy(POLL, to_service(second_upstream))
    second_upstream.await_requests(1)
    stop(server)
    assert stored(eddy) == []
    assert eddy.lines("eddy-data/dead-letters.jsonl") == []


def test_a_request_under_way_does_not_hold_up_the_stop(eddy, upstream):
    upstream.hold()
    server = eddy(POLL, poll(timeout="1h"))
    upstream.await_requests(1)
    stop(server)
    assert "fetch failed" not in server.log


def test_a_bad_record_is_set_aside_alone(eddy, upstream):
    serve_changes(upstream, [1, "x", 3], size=3)
    eddy(POLL, {"pipeline.processors": [{"mapping": "root = this * 2"}]})
    eventually(lambda: stored(eddy) == [3], "the cursor")
    assert eddy.json_lines("out.jsonl") == [2, 6]
    assert len(eddy.lines("eddy-data/dead-letters.jsonl")) == 1


def test_a_failed_page_is_asked_for_again(eddy, upstream):
    failures = [
        Reply(500),
        Reply(404),
        Reply(body="<html>private</html>"),
        page({"private": 1}, 9),
        Reply(body='{"misspelt":[1],"next":9}'),
    ]
    upstream.answer(page([1], 1), HANG_UP, *failures, page([2], 2), Reply(204))
    server = eddy(POLL)
    upstream.await_requests(9)
    assert cursors(upstream) == ["", *["1"] * 7, "2"]
    await_output(eddy, [1, 2])
    server.await_log_line("must give an array")
    server.await_log_line(".or([])")
    assert "private" not in server.log
    assert server.metrics()("eddy_fetch_failures_total") >= len(failures)


def test_it_heeds_retry_after(eddy, upstream):
    upstream.answer(Reply(429, headers={"Retry-After": "600"}))
    eddy(POLL, ready=False).await_log_line("answered 429")
    assert stays(lambda: len(upstream.requests) == 1)


@pytest.mark.parametrize("cursor", ["a b&c=d/+%#é", 2**63 + 1])
def test_a_cursor_stays_one_exact_value(eddy, upstream, cursor):
    upstream.answer(page([], cursor), page([], ""))
    server = eddy(POLL, poll(initial_cursor="start"))
    upstream.await_requests(2)
    stop(server)
    eddy(POLL)
    upstream.await_requests(3)
    assert cursors(upstream) == ["start", str(cursor), str(cursor)]


def test_a_cursor_may_travel_in_headers_and_a_payload(eddy, upstream):
    upstream.answer(Reply(body="[1,2]", headers={"X-Next": "b"}), Reply(body='{"id":3}'))
    fields = {
        "url": upstream.url,
        "verb": "POST",
        "payload": '${! {"after": @cursor} }',
        "extract_headers": {"include_prefixes": ["x-next"]},
        "cursor": 'root = metadata("x-next")',
    }
    eddy(POLL, {"input.poll": fields})
    await_output(eddy, [1, 2, {"id": 3}])
    assert upstream.bodies == ['{"after":null}', '{"after":"b"}']


def test_a_cursor_that_never_rests_does_not_flood_the_service(eddy, upstream):
    upstream.handler = lambda _: page([], len(upstream.requests))
    eddy(POLL)
    upstream.await_requests(17)
    assert stays(lambda: len(upstream.requests) < 40)


def test_a_batch_may_span_pages(eddy, upstream, second_upstream):
    serve_changes(upstream, list(range(6)))
    batching = {"count": 6, "processors": [{"mapping": "root = batch_size()"}]}
    eddy(POLL, to_service(second_upstream) | {"output.http_client.batching": batching})
    eventually(lambda: stored(eddy) == [6], "the cursor")
    assert second_upstream.bodies == ["6"] * 6


def test_each_input_keeps_its_own_cursor_wherever_it_stands(eddy, upstream):
    def source(path, **more):
        url = f"{upstream.url}/{path}?after=${{! @cursor }}"
        return {"poll": {"url": url, "records": "this.items", "cursor": "this.next"}, **more}

    def run(*inputs, name="changes"):
        upstream.requests.clear()
        server = eddy(POLL, {"name": name, "input": {"broker": {"inputs": inputs}}})
        eventually(lambda: {"a", "b"} <= set(cursors(upstream)), "both to advance")
        stop(server)
        return sorted(request.target for request in upstream.requests)

    upstream.handler = lambda request: page([], request.target[1])
    run(source("a"), source("b1", label="b"))
    assert run(source("b2", label="b"), source("a")) == ["/a?after=a", "/b2?after=b"]
    assert "/a?after=" in run(source("a"), source("b"), name="../other")
    assert len(stored(eddy)) == 4
    twins = eddy.lint(json.dumps({"input": {"broker": {"inputs": [source("a"), source("a")]}}}))
    assert (twins.returncode, "give each a label" in twins.stderr) == (1, True)


def test_a_reload_repeats_nothing(eddy, upstream):
    changes = [1, 2, 3]
    serve_changes(upstream, changes)
    server = eddy(POLL)
    await_output(eddy, changes)
    upstream.await_requests(3)
    changes.append(4)
    assert server.reload() is None
    await_output(eddy, changes)


def test_an_unreadable_cursor_stops_the_pipeline(eddy, upstream):
    file = eddy.folder / "eddy-data/cursors/changes+crm.json"
    file.parent.mkdir(parents=True)
    file.write_text('{"version":2,"cursor":1}')
    done = eddy.run(POLL, {"input.label": "crm"})
    assert (done.returncode, upstream.requests) == (1, [])
    assert "changes+crm.json: its format is version 2" in done.stderr


def test_the_example(eddy, upstream):
    serve_changes(upstream, [{"id": n, "notes": "x"} for n in range(3)])
    text = (ROOT / "configs/poll_changes.yaml").read_text()
    eddy(text.replace("http://127.0.0.1:9000", upstream.url))
    eventually(lambda: stored(eddy) == [3], "the cursor")
    assert eddy.json_lines("contacts.jsonl") == [{"id": n} for n in range(3)]


@pytest.mark.parametrize(
    ("payload", "sent"),
    [
        ("after=${! @cursor }", "after="),
        ('{"text":"${! @cursor }","value":${! @cursor }}', '{"text":"","value":null}'),
    ],
)
def test_no_cursor_yet_is_sent_as_nothing(eddy, upstream, payload, sent):
    upstream.answer(page([]))
    url = upstream.url + "/?after=${! @cursor }&from=${! @cursor.or(0) }"
    eddy(POLL, poll(url=url, verb="POST", payload=payload, headers={"X-After": "<${! @cursor }>"}))
    upstream.await_requests(1)
    first = upstream.requests[0]
    assert (first.target, first.headers["X-After"], first.text) == ("/?after=&from=0", "<>", sent)
