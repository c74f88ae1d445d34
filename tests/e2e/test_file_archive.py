"""The `file_archive` output, and `eddy archive erase`."""

import json
import stat
import struct
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from harness import ROOT, assert_problem, eventually, in_parallel
from recordings import (
    as_lines,
    numbers,
    record,
    recording_proxy,
    search,
    segments,
    store,
    unpacked,
)

HEADER_SIZE = 52


def behind_http(**fields):
    output = {"file_archive": {"directory": "traffic"} | fields}
    return json.dumps({"input": {"http_server": {}}, "output": output})


def post_records(proxy, records):
    for one in records:
        assert proxy.post(json.dumps(one)).status == 200


def block_offsets(segment):
    data, at, offsets = segment.read_bytes(), 0, []
    while at < len(data):
        offsets.append(at)
        at += HEADER_SIZE + struct.unpack_from("<I", data, at + 20)[0]
    return offsets


def five_blocks(eddy):
    proxy = eddy(behind_http())
    post_records(proxy, map(record, range(5)))
    proxy.terminate()
    assert proxy.wait() == 0
    (segment,) = segments(eddy)
    return segment, block_offsets(segment)


def flip(segment, offset):
    data = bytearray(segment.read_bytes())
    data[offset] ^= 0xFF
    segment.write_bytes(data)


def test_standard_tools_read_what_a_running_proxy_has_acknowledged(eddy, upstream):
    proxy = recording_proxy(eddy, upstream.url)
    answer = proxy.post("hello", "/orders?dry=1")
    (stored,) = unpacked(eddy)
    assert (stored["id"], stored["response"]["body"]) == (
        answer.headers["X-Request-Id"],
        "up:hello",
    )
    assert search(eddy, "traffic") == [stored]
    modes = [stat.S_IMODE(one.stat().st_mode) for one in (eddy.folder / "traffic", *segments(eddy))]
    assert modes == [0o700, 0o600]


def test_the_stored_form_of_version_1_stays_readable(eddy):
    assert numbers(search(eddy, ROOT / "tests/e2e/stored/file_archive_v1")) == [1, 2, 3]


def test_json_on_several_lines_becomes_one_and_other_text_is_refused(eddy):
    proxy = eddy(behind_http())
    assert proxy.post('\ufeff{\r\n "a": "x\\ny"\r\n}\n').status == 200
    assert "invalid JSON" in assert_problem(proxy.post("not\nJSON"), 400)["detail"]
    assert unpacked(eddy) == [{"a": "x\ny"}]


def test_a_folder_that_cannot_be_made_stops_the_start(eddy):
    (eddy.folder / "traffic").write_text("a file")
    done = eddy.run(behind_http())
    assert done.returncode == 1
    assert "cannot write to the folder traffic" in done.stderr


def test_every_acknowledged_record_survives_a_kill(eddy):
    acknowledged = []
    for first in (0, 10_000, 20_000):
        proxy = eddy(behind_http())

        def keep_posting(caller, proxy=proxy, first=first):
            with suppress(OSError, EOFError, AssertionError):
                for number in range(first + caller, first + 10_000, 4):
                    post_records(proxy, [record(number, request={"body": f"{number}" * 2000})])
                    acknowledged.append(number)

        callers = threading.Thread(target=in_parallel, args=(4, keep_posting))
        callers.start()
        eventually(lambda first=first: sum(n >= first for n in acknowledged) > 40, "some records")
        proxy.process.kill()
        proxy.wait()
        callers.join()
    post_records(eddy(behind_http()), [record(99_999)])
    assert set(numbers(unpacked(eddy))) >= set(acknowledged)


@pytest.mark.parametrize("left", [1, HEADER_SIZE - 1, HEADER_SIZE, HEADER_SIZE + 20])
def test_a_start_cuts_off_a_block_that_a_crash_left_unfinished(eddy, left):
    segment, offsets = five_blocks(eddy)
    segment.write_bytes(segment.read_bytes()[: offsets[4] + left])
    before = eddy.command("archive", "search", "traffic")
    assert "Unreadable, and left out: 1" in before.stderr
    restarted = eddy(behind_http())
    assert restarted.await_log("removed an unfinished block")["bytes"] == str(left)
    post_records(restarted, [record(9)])
    assert numbers(unpacked(eddy)) == [0, 1, 2, 3, 9]
    assert eddy.command("archive", "search", "traffic").stderr == ""


@pytest.mark.parametrize("within", [0, 14, 22, HEADER_SIZE + 30], ids=str)
@pytest.mark.parametrize("block", [0, 2, 4])
def test_damage_costs_only_the_block_that_it_touches(eddy, block, within):
    segment, offsets = five_blocks(eddy)
    flip(segment, offsets[block] + within)
    done = eddy.command("archive", "search", "traffic", "--json")
    assert numbers(map(json.loads, done.stdout.splitlines())) == sorted({0, 1, 2, 3, 4} - {block})
    assert (done.returncode, done.stderr.splitlines()[0]) == (0, "Unreadable, and left out: 1")


@pytest.mark.parametrize("source", ["folder", "segment", "renamed"])
def test_a_time_range_reads_no_block_outside_it(eddy, source):
    segment, offsets = five_blocks(eddy)
    for block in (0, 4):
        flip(segment, offsets[block] + HEADER_SIZE + 30)
    span = ["--since", "2026-01-01T00:00:01Z", "--until", "2026-01-01T00:00:04Z"]
    if source == "renamed":
        segment = segment.rename(eddy.folder / "monday")
    name = "traffic" if source == "folder" else segment
    done = eddy.command("archive", "search", name, "--json", *span)
    assert (numbers(map(json.loads, done.stdout.splitlines())), done.stderr) == ([1, 2, 3], "")


def test_a_time_range_misses_nothing_in_segments_that_were_joined(eddy):
    for number in (5, 1, 9):
        store(eddy, [record(number)])
    (eddy.folder / "all.zst").write_bytes(b"".join(one.read_bytes() for one in segments(eddy)))
    assert numbers(search(eddy, "all.zst", "--until", "2026-01-01T00:00:06Z")) == [5, 1]


def test_two_writers_share_a_folder_and_are_read_in_order_of_time(eddy):
    writers = [eddy(behind_http()), eddy(behind_http())]
    for number in range(6):
        post_records(writers[number % 2], [record(number)])
    post_records(eddy(behind_http()), [record(6)])
    post_records(writers[0], [record(7)])
    assert numbers(search(eddy, "traffic")) == list(range(8))


def test_a_folder_that_is_removed_meanwhile_is_made_again(eddy):
    proxy = eddy(behind_http())
    post_records(proxy, [record(1)])
    segments(eddy)[0].unlink()
    (eddy.folder / "traffic").rmdir()
    post_records(proxy, [record(2)])
    assert numbers(unpacked(eddy)) == [2]


def test_a_write_that_fails_is_no_success_and_leaves_nothing_torn(eddy):
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 64; exec "$@"', "-"]
    proxy = eddy(behind_http(), prefix=limited)
    post_records(proxy, [record(1)])
    noise = "".join(f"{hash((n, 7)) % 10**16:016}" for n in range(20_000))
    assert_problem(proxy.post(json.dumps(record(2, request={"body": noise}))), 502)
    eventually(lambda: proxy.post(json.dumps(record(3))).status == 200, "writes to work again")
    assert numbers(unpacked(eddy)) == [1, 3]


def test_max_bytes_removes_the_oldest_segments(eddy):
    def noisy(number):
        return record(
            number, request={"body": "".join(f"{hash((number, n)):x}" for n in range(500))}
        )

    proxy = eddy(behind_http(max_bytes="64KiB"))
    post_records(proxy, map(noisy, range(60)))
    kept = numbers(unpacked(eddy))
    assert kept == list(range(kept[0], 60))
    assert 32 << 10 < sum(one.stat().st_size for one in segments(eddy)) < 80 << 10


def test_keep_removes_old_records_while_nothing_is_written(eddy, upstream):
    store(eddy, [record(1, time="2999-01-01T00:00:00Z")])
    proxy = recording_proxy(eddy, upstream.url, "-s", "routes.0.archive.file_archive.keep=1s")
    proxy.get("/")
    (eddy.folder / "traffic/notes.txt").write_text("mine")
    eventually(lambda: not segments(eddy), "the segment to expire")
    assert (eddy.folder / "traffic/notes.txt").exists()


def test_keep_spares_young_records(eddy):
    now = datetime.now(UTC)
    for number, days in ((1, 6), (2, 8)):
        store(eddy, [record(number, time=(now - timedelta(days=days)).isoformat())])
    for day, segment in enumerate(segments(eddy), 1):
        segment.rename(segment.with_name(f"2020010{day}" + segment.name[8:]))
    eddy(behind_http(keep="7d"))
    eventually(lambda: len(segments(eddy)) == 1, "the old segment to go")
    assert numbers(unpacked(eddy)) == [1]


class TestErase:
    WHERE = ("--where", 'this.request.body.contains("ada")')

    @staticmethod
    def about(number, name):
        return record(number, request={"body": name})

    def test_it_removes_only_what_matches_while_eddy_writes_on(self, eddy):
        store(eddy, [self.about(0, "ada"), self.about(1, "bob"), self.about(2, "ada")])
        proxy = eddy(behind_http())
        post_records(proxy, [self.about(3, "ada"), self.about(4, "bob")])
        done = eddy.command("archive", "erase", "traffic", *self.WHERE)
        assert (done.returncode, done.stdout) == (0, "Records erased: 3\n")
        post_records(proxy, [self.about(5, "bob")])
        assert numbers(unpacked(eddy)) == numbers(search(eddy, "traffic")) == [1, 4, 5]
        assert {stat.S_IMODE(one.stat().st_mode) for one in segments(eddy)} == {0o600}

    def test_no_record_is_lost_that_is_written_during_it(self, eddy):
        proxy = eddy(behind_http())
        everyone = [self.about(n, "bob" if n % 2 else "ada") for n in range(200)]
        writer = threading.Thread(target=post_records, args=(proxy, everyone))
        writer.start()
        while writer.is_alive():
            assert eddy.command("archive", "erase", "traffic", *self.WHERE).returncode == 0
        eddy.command("archive", "erase", "traffic", *self.WHERE)
        assert sorted(numbers(unpacked(eddy))) == list(range(1, 200, 2))

    def test_it_fails_if_something_could_not_be_checked(self, eddy):
        store(eddy, [self.about(0, "ada"), {"name": "ada"}, self.about(1, None)])
        done = eddy.command("archive", "erase", "traffic", *self.WHERE)
        assert (done.returncode, done.stdout) == (1, "Records erased: 1\n")
        assert "Unreadable, and kept: 1" in done.stderr
        assert "Kept because --where failed: 1" in done.stderr
        assert len(unpacked(eddy)) == 2

    def test_it_says_that_it_cuts_off_an_unfinished_block(self, eddy):
        segment, offsets = five_blocks(eddy)
        segment.write_bytes(segment.read_bytes()[: offsets[4] + 70])
        done = eddy.command("archive", "erase", "traffic", *self.WHERE)
        assert (done.returncode, done.stderr) == (
            0,
            "Unfinished blocks that a crash left, removed unread: 1\n"
            f"  traffic/{segment.name}: the last 70 bytes\n",
        )
        assert numbers(unpacked(eddy)) == [0, 1, 2, 3]
        assert eddy.command("archive", "erase", "traffic", *self.WHERE).stderr == ""

    def test_it_takes_several_folders_and_checks_them_first(self, eddy):
        folders = [store(eddy, [self.about(0, "ada")], name) for name in ("a", "b")]
        assert eddy.command("archive", "erase", *folders, "typo", *self.WHERE).returncode == 1
        done = eddy.command("archive", "erase", *folders, *self.WHERE)
        assert done.stdout == "Records erased: 2\n"

    def test_it_removes_the_copy_that_an_interrupted_one_has_left(self, eddy):
        store(eddy, [self.about(0, "ada"), self.about(1, "bob")])
        (eddy.folder / "traffic/.eddy-0123").write_bytes(segments(eddy)[0].read_bytes())
        (eddy.folder / "traffic/lost+found").mkdir()
        assert eddy.command("archive", "erase", "traffic", *self.WHERE).returncode == 0
        assert not (eddy.folder / "traffic/.eddy-0123").exists()

    @pytest.mark.parametrize(
        "flags",
        [[], ["--where", ""], ["--where", "this.id"], ["--where", "true", "--until", ""]],
        ids=str,
    )
    def test_it_erases_nothing_without_a_true_condition(self, eddy, flags):
        store(eddy, [record(1)])
        assert eddy.command("archive", "erase", "traffic", *flags).returncode == 1
        assert numbers(unpacked(eddy)) == [1]

    def test_it_takes_only_a_folder(self, eddy):
        (eddy.folder / "a.jsonl").write_text(as_lines([record(1)]))
        done = eddy.command("archive", "erase", "a.jsonl", *self.WHERE)
        assert (done.returncode, done.stderr) == (
            1,
            "eddy: erase needs the folder of a file_archive, and a.jsonl is none\n",
        )
