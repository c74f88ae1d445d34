"""Editing a config never sends stored entries the wrong way, and never discards them."""

import json
import shutil
from pathlib import Path

from harness import eventually
from journals import await_empty, await_metric, journal, post_all, stop, stranded

REDACT = {"mapping": 'root = this.without("secret")'}
BODY = '{"secret":1}'


def sink(upstream, path="", **fields):
    return {"http_client": {"url": upstream.url + path, **fields}}


def spool(output, **beside):
    return {"spool": {"output": output}, **beside}


def config(*outputs):
    return json.dumps({"input": {"http_server": {}}, "output": {"broker": {"outputs": outputs}}})


def leave_backlog(eddy, upstream, *outputs):
    upstream.stop()
    proxy = eddy(config(*outputs))
    post_all(proxy, [BODY])
    stop(proxy)
    upstream.start()


def delivered(upstream):
    return sorted((request.target, request.text) for request in upstream.requests)


def test_entries_follow_their_output_when_it_moves_or_is_tuned(eddy, upstream):
    redacted = spool(sink(upstream, "/b"), processors=[REDACT])
    leave_backlog(eddy, upstream, spool(sink(upstream, "/a")), redacted)
    tuned = spool(sink(upstream, "/a", timeout="9s"))
    eddy(config(spool(sink(upstream, "/new")), redacted, tuned))
    upstream.await_requests(2)
    assert delivered(upstream) == [("/a", BODY), ("/b", "{}")]


def test_a_label_carries_entries_to_a_new_address(eddy, upstream):
    leave_backlog(eddy, upstream, spool(sink(upstream, "/old"), label="out"))
    eddy(config(spool(sink(upstream, "/new"), label="out")))
    upstream.await_requests(1)
    assert delivered(upstream) == [("/new", BODY)]


def test_entries_keep_their_output_when_a_finite_input_ends(eddy):
    once = {"generate": {"count": 1, "interval": "", "mapping": "root = 1"}}
    assert eddy.run(json.dumps({"input": once, "output": spool({"reject": "no"})})).returncode == 0
    assert [entry["state"] for entry in stranded(eddy)] == ["set_aside"]
    journal(eddy, "retry", "1")


def assert_unclaimed(eddy, proxy):
    await_metric(proxy, "eddy_journal_unclaimed_entries", 1)
    assert proxy.await_log("no component claims")["entries"] == "1"
    assert [entry["state"] for entry in stranded(eddy)] == ["unclaimed"]


def test_entries_wait_for_a_decision_when_their_output_is_gone(eddy, upstream):
    leave_backlog(eddy, upstream, spool(sink(upstream, "/old")))
    proxy = eddy(config(spool(sink(upstream, "/new"), label="next")))
    assert_unclaimed(eddy, proxy)
    refused = eddy.command("journal", "retry", "--all")
    assert (refused.returncode, "next" in refused.stderr, upstream.requests) == (1, True, [])
    journal(eddy, "retry", "--all", "--to", "next")
    upstream.await_requests(1)
    assert delivered(upstream) == [("/new", BODY)]
    await_metric(proxy, "eddy_journal_unclaimed_entries", 0)


def test_entries_are_reported_by_a_config_without_any_spool(eddy, upstream):
    leave_backlog(eddy, upstream, spool(sink(upstream)))
    assert_unclaimed(eddy, eddy(config({"drop": {}})))


def test_moving_a_redaction_past_the_journal_does_not_skip_it(eddy, upstream):
    leave_backlog(eddy, upstream, spool(sink(upstream) | {"processors": [REDACT]}, label="out"))
    assert_unclaimed(eddy, eddy(config(spool(sink(upstream), label="out", processors=[REDACT]))))
    assert upstream.requests == []


def test_moving_it_between_imported_files_does_not_either(eddy, upstream):
    before, after = ([{"mapping": f'from "{name}"'}] for name in "ab")
    output = spool(sink(upstream) | {"processors": after}, processors=before)
    for name, text in zip("ab", ["root = this", REDACT["mapping"]], strict=True):
        eddy.write(text, name)
    leave_backlog(eddy, upstream, output)
    for name, text in zip("ba", ["root = this", REDACT["mapping"]], strict=True):
        eddy.write(text, name)
    assert_unclaimed(eddy, eddy(config(output)))


def test_a_buffer_with_a_file_of_its_own_reports_them_too(eddy, upstream):
    upstream.stop()
    settings = {"buffer.sqlite.path": "own.db"}
    post_all(proxy := eddy(config(sink(upstream)), settings), [BODY])
    stop(proxy)
    renamed = eddy(config(sink(upstream)), settings | {"name": "other"})
    await_metric(renamed, "eddy_journal_unclaimed_entries", 1)
    assert [entry["state"] for entry in stranded(eddy, "--file", "own.db")] == ["unclaimed"]


def test_two_spools_to_one_address_keep_their_entries_apart(eddy, upstream):
    one, other = (spool(sink(upstream, headers={"X-Tenant": name})) for name in "ab")
    leave_backlog(eddy, upstream, one, other)
    proxy = eddy(config(other))
    upstream.await_requests(1)
    await_empty(proxy)
    assert_unclaimed(eddy, proxy)
    assert upstream.only_request.headers["X-Tenant"] == "b"


def test_a_reload_hands_the_backlog_over(eddy, upstream, second_upstream):
    upstream.stop()
    proxy = eddy(config(spool(sink(upstream), label="out")))
    bodies = [str(n) for n in range(100)]
    post_all(proxy, bodies)
    eddy.write(config(spool(sink(second_upstream), label="out")))
    assert proxy.reload() is None
    second_upstream.await_requests(100)
    await_empty(proxy)
    assert sorted(second_upstream.bodies) == sorted(bodies)


def test_a_replaced_pipeline_finishes_what_the_new_one_does_not_claim(eddy, upstream):
    upstream.stop()
    proxy = eddy(config(spool(sink(upstream) | {"processors": [REDACT]})))
    post_all(proxy, [BODY])
    eddy.write(config({"drop": {}}))
    assert proxy.reload() is None
    upstream.start()
    upstream.await_requests(1)
    assert upstream.bodies == ["{}"]


def test_a_journal_of_format_version_1_opens(eddy):
    """Both files were left by the release that introduced the format. Never write them anew."""
    stored = Path(__file__).parent / "stored"
    (eddy.folder / "eddy-data").mkdir()
    shutil.copy(stored / "journal-v1.db", eddy.folder / "eddy-data/journal.db")
    proxy = eddy(stored / "journal-v1.yaml")
    lines = eventually(lambda: eddy.json_lines("out/seen.jsonl"), "the entry")
    assert lines == [{"body": "hello", "count": 3, "tag": "a", "page": "2", "verb": "POST"}]
    await_empty(proxy)
