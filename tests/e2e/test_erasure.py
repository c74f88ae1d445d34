"""What a command deletes is gone from the data directory's files."""

import pytest

from harness import Reply
from hosting import Host, echo
from journals import SPOOL, await_metric, crash, journal, post_all, stored_bytes, stranded


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("running", [True, False])
def test_a_dropped_entry(eddy, upstream, running):
    sizes = [5, 40, 300, 5000] * 10
    upstream.answer(Reply(400))
    proxy = eddy(SPOOL)
    marks = [f"<entry {n}>" for n in range(len(sizes))]
    post_all(proxy, [mark * size for mark, size in zip(marks, sizes, strict=True)])
    await_metric(proxy, "eddy_journal_set_aside_entries", len(sizes))
    if not running:
        crash(proxy)

    ids = sorted(entry["id"] for entry in stranded(eddy))
    journal(eddy, "drop", *ids[::3])
    stored = stored_bytes(eddy)
    kept = [mark for n, mark in enumerate(marks) if n % 3 != 0]
    assert [mark for mark in marks if mark.encode() in stored] == kept
    if running:
        await_metric(proxy, "eddy_journal_set_aside_entries", len(kept))
        post_all(proxy, ["later"])
        upstream.await_requests(len(sizes) + 1)


def test_a_deleted_pipeline(eddy):
    host = Host(eddy).start()
    host.publish("kept", echo("/kept", "harmless"))
    host.publish("gone", echo("/gone", "first-secret"))
    host.publish("gone", echo("/gone", "second-secret"))
    host("delete", "gone")
    stored = on_disk(host.data)
    assert b"harmless" in stored
    assert b"-secret" not in stored
    assert host.post("/kept").text == "harmless"


def test_a_revoked_user(eddy):
    assert eddy.command("users", "add", "someone-private").returncode == 0
    assert b"someone-private" in on_disk(eddy.folder / "eddy-data")
    assert eddy.command("users", "revoke", "someone-private").returncode == 0
    assert b"someone-private" not in on_disk(eddy.folder / "eddy-data")
