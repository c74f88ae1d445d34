"""Damage to the journal, or a message that crashes eddy, costs only the entries concerned."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness import Reply, eventually
from journals import SPOOL, await_empty, await_metric, crash, journal, post_all, stop, stranded

PAGE = 4096
BODIES = [f"<{n}>" + "x" * 400 for n in range(100)]
RELEASE = Path(__file__).parent / "stored/release-0.1"
RELEASE_BODIES = ["one", "two " + "x" * 6000, "three"]


@pytest.fixture
def file(eddy):
    return eddy.folder / "eddy-data/journal.db"


def store(eddy, upstream, end=stop, bodies=BODIES):
    upstream.stop()
    post_all(proxy := eddy(SPOOL), bodies)
    end(proxy)
    upstream.start()


def overwrite(file, offset, data):
    with file.open("r+b") as opened:
        opened.seek(offset)
        opened.write(data)


def zero_the_page_of(file, text):
    """Returns the bodies that the page held."""
    content = file.read_bytes()
    start = content.rindex(text) // PAGE * PAGE
    overwrite(file, start, bytes(PAGE))
    return [body for body in BODIES if body.encode() in content[start : start + PAGE]]


def is_intact(eddy):
    done = eddy.command("journal", "check")
    assert ("is intact" in done.stdout, "is damaged" in done.stdout) == (
        done.returncode == 0,
        done.returncode == 1,
    )
    return done.returncode == 0


def deliver_all(eddy, upstream, count, config=SPOOL):
    proxy = eddy(config)
    upstream.await_requests(count)
    await_empty(proxy)
    return proxy


def test_a_zeroed_page_costs_only_its_own_entries(eddy, upstream, file):
    store(eddy, upstream)
    lost = zero_the_page_of(file, b"<50>")
    assert 0 < len(lost) < 10
    assert not is_intact(eddy)

    proxy = deliver_all(eddy, upstream, len(BODIES) - len(lost))
    assert upstream.bodies == [body for body in BODIES if body not in lost]
    report = proxy.await_log("salvaged the journal")
    assert report["lost"] == str(len(lost))
    assert (eddy.folder / report["damaged_file"]).exists()
    await_metric(proxy, "eddy_journal_lost_entries_total", len(lost))
    post_all(proxy, ["later"])
    assert is_intact(eddy)


def test_entries_that_sqlite_passes_over_are_counted_as_lost(eddy, upstream, file):
    store(eddy, upstream)
    content = file.read_bytes()
    cell_count = content.rindex(b"<50>") // PAGE * PAGE + 4
    overwrite(file, cell_count, bytes([content[cell_count] - 1]))
    proxy = deliver_all(eddy, upstream, len(BODIES) - 1)
    await_metric(proxy, "eddy_journal_lost_entries_total", 1)


def test_a_changed_byte_is_never_delivered(eddy, upstream, file):
    store(eddy, upstream, bodies=["one", "amount=100", "two"])
    file.write_bytes(file.read_bytes().replace(b"amount=100", b"amount=900"))
    assert not is_intact(eddy)
    proxy = deliver_all(eddy, upstream, 2)
    [entry] = stranded(eddy)
    assert (entry["state"], "checksum" in entry["error"]) == ("set_aside", True)
    assert '"damaged":true' in journal(eddy, "show", entry["id"])

    journal(eddy, "retry", "--all")
    eventually(lambda: stranded(eddy), "the entry to be set aside again")
    await_empty(proxy)
    assert upstream.bodies == ["one", "two"]


@pytest.mark.parametrize("by_command", [True, False])
def test_a_file_that_is_cut_short(eddy, upstream, file, by_command):
    store(eddy, upstream)
    file.write_bytes(file.read_bytes()[: -2 * PAGE])
    assert not is_intact(eddy)
    assert "eddy journal salvage" in eddy.command("journal", "list").stderr
    if by_command:
        lost = int(re.findall(r"Entries lost: (\d+)\n", journal(eddy, "salvage"))[0])
        assert is_intact(eddy)
    proxy = eddy(SPOOL)
    if not by_command:
        lost = int(proxy.await_log("salvaged the journal")["lost"])
    assert 0 < lost < 20
    upstream.await_requests(len(BODIES) - lost)
    assert upstream.bodies == BODIES[:-lost]


def test_a_changed_byte_in_the_log_does_not_cost_the_later_entries(eddy, upstream, file):
    store(eddy, upstream, crash)
    log = file.with_name("journal.db-wal")
    overwrite(log, log.read_bytes().index(b"<17>") + 10, b"y")
    assert not is_intact(eddy)
    proxy = eddy(SPOOL)
    report = proxy.await_log("salvaged the journal")
    assert int(report["intact"]) + int(report["set_aside"]) == len(BODIES)
    upstream.await_requests(int(report["intact"]))
    assert set(BODIES) - {BODIES[17]} <= set(upstream.bodies) <= set(BODIES)


def test_salvage_waits_for_eddy_to_stop(eddy, upstream):
    eddy(SPOOL)
    done = eddy.command("journal", "salvage")
    assert (done.returncode, "stop the eddy" in done.stderr) == (1, True)


@pytest.mark.parametrize("later", [["b"], []], ids=["busy", "idle"])
def test_the_data_directory_is_removed(eddy, upstream, file, later):
    upstream.stop()
    post_all(proxy := eddy(SPOOL), ["a"])
    moved = file.parent.rename(eddy.folder / "removed")
    shutil.rmtree(moved)
    post_all(proxy, later)
    proxy.await_log("the journal's file was removed")
    # If eddy looked between the rename and the removal, it refuses until the file is back.
    if "the journal cannot be used" in proxy.log:
        proxy.await_log("the journal can be used again")
    post_all(proxy, ["c"])
    crash(proxy)
    upstream.start()
    deliver_all(eddy, upstream, 2 + len(later))
    assert upstream.bodies == ["a", *later, "c"]


def test_nothing_is_acknowledged_once_another_file_has_the_journals_path(eddy, upstream, file):
    post_all(proxy := eddy(SPOOL), ["a"])
    shutil.copy(RELEASE / "stopped/journal.db", other := file.with_name("other"))
    other.rename(file)
    assert [proxy.post(body).status for body in ("b", "c")] == [503, 503]
    proxy.await_not_ready()
    proxy.await_log("another file has replaced it")
    assert file.read_bytes() == (RELEASE / "stopped/journal.db").read_bytes()


def test_a_message_that_crashes_eddy_is_set_aside_alone(eddy, upstream):
    bodies = ["a", "b", "poison", "c", "d"]
    store(eddy, upstream, bodies=bodies)
    running = []

    def crash_on_poison(request):
        if request.text == "poison":
            eventually(lambda: running, "the process")[0].process.kill()
        return Reply()

    upstream.handler = crash_on_poison
    for _ in range(3):
        running.append(eddy.start(SPOOL))
        assert running[0].wait() == -9
        running.clear()
    proxy = eddy(SPOOL)
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    await_empty(proxy)
    [entry] = stranded(eddy)
    assert "crashed three times" in entry["error"]
    assert '"body":"poison"' in journal(eddy, "show", entry["id"])
    assert (set(upstream.bodies), upstream.bodies.count("poison")) == (set(bodies), 3)


def copy_of_release(name, file):
    shutil.copytree(RELEASE / name, file.parent)
    return RELEASE / "pipeline.yaml"


@pytest.mark.parametrize("how", ["stopped", "killed", "no index", "salvaged", "renumbered"])
def test_a_journal_of_release_0_1_opens_whole(eddy, upstream, file, how):
    """Release 0.1 left these files, after SIGTERM and after SIGKILL. Never write them anew."""
    config = copy_of_release("stopped" if how in ("stopped", "renumbered") else "killed", file)
    if how == "no index":
        file.with_name("journal.db-shm").unlink()
    elif how == "salvaged":
        assert "Entries lost: 0\n" in journal(eddy, "salvage")
    elif how == "renumbered":
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA user_version = 2")
    proxy = deliver_all(eddy, upstream, 3, config)
    assert upstream.bodies == RELEASE_BODIES
    assert "damaged" not in proxy.log
    [entry] = stranded(eddy)
    assert (entry["id"], entry["state"], "422" in entry["error"]) == (2, "set_aside", True)
    assert is_intact(eddy)


def test_a_journal_is_not_upgraded_under_an_earlier_eddy(eddy, file):
    copy_of_release("stopped", file)
    with closing(sqlite3.connect(file)) as earlier:
        assert earlier.execute("SELECT count(*) FROM entries").fetchone() == (4,)
        assert "cannot upgrade" in eddy.command("journal", "list").stderr
    assert len(stranded(eddy, "--all")) == 4


def test_a_damaged_journal_of_release_0_1(eddy, upstream, file):
    config = copy_of_release("stopped", file)
    file.write_bytes(file.read_bytes()[:-PAGE])
    proxy = deliver_all(eddy, upstream, 2, config)
    assert upstream.bodies == ["one", "three"]
    assert proxy.await_log("salvaged the journal")["set_aside"] == "1"
