"""The `file_put` processor."""

import gzip
import json
import random
import re
import resource
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from harness import assert_problem, eventually, in_parallel, peak_memory, request_bytes, stays
from harness.forms import FORM, Part, form
from responding import DOWNLOAD, lint_error, put, responding

NAMED = '${! query("name") }'
CALL = {"http": {"url": "${UPSTREAM}"}}


def stored(eddy):
    out = eddy.folder / "out"
    return {str(p.relative_to(out)): p.read_bytes() for p in out.rglob("*") if p.is_file()}


def post_as(proxy, name, body="hello"):
    return proxy.post(body, f"/post?name={quote(name)}")


def on_record(eddy):
    with closing(sqlite3.connect(eddy.folder / "eddy-data/file_put.db")) as db:
        return db.execute("SELECT count(*) FROM expiring").fetchone()[0]


def kill(proxy):
    proxy.process.kill()
    proxy.wait()


def test_it_creates_folders_and_tells_where_the_file_is(eddy):
    step = put(directory="out/deep", filename=NAMED)
    template = "${! @file_put_name } ${! @file_put_path } ${! content() }"
    proxy = eddy(responding(step, type="text", source="template", template=template))
    assert post_as(proxy, "a/./b//é.txt").text == "a/b/é.txt out/deep/a/b/é.txt hello"
    assert stored(eddy) == {"deep/a/b/é.txt": b"hello"}
    assert not (eddy.folder / "eddy-data").exists()


@pytest.mark.parametrize("if_exists", ["rename", "overwrite"])
def test_a_name_that_would_leave_the_directory_is_a_400(eddy, if_exists):
    out, outside = eddy.folder / "out", eddy.folder / "outside"
    out.mkdir()
    outside.mkdir()
    (outside / "kept").write_text("kept")
    (out / "folder").symlink_to(outside)
    (out / "file").symlink_to(outside / "kept")
    (out / "dangling").symlink_to(outside / "new")
    proxy = eddy(responding(put(filename=NAMED, if_exists=if_exists)))
    escapes = ["../outside/a", "a/../../b", "..", f"{outside}/a", "folder/a", "file", "dangling"]
    for name in [*escapes, "", ".", "a/", "a\0b", "a\nb", "x" * 256, "a/" * 600 + "a"]:
        assert "filename" in assert_problem(post_as(proxy, name), 400)["detail"]
    assert {p.name: p.read_text() for p in outside.iterdir()} == {"kept": "kept"}
    assert sorted(p.name for p in out.iterdir()) == ["dangling", "file", "folder"]


def test_a_taken_name_gets_a_suffix(eddy):
    proxy = eddy(responding(put(filename=NAMED), **DOWNLOAD))
    post_as(proxy, "a.tar.gz", "first")
    response = post_as(proxy, "a.tar.gz", "second")
    assert response.headers["Content-Disposition"] == 'attachment; filename="a.tar.gz"'
    files = stored(eddy)
    assert files.pop("a.tar.gz") == b"first"
    ((name, content),) = files.items()
    assert re.fullmatch(r"a-[0-9a-f]{8}\.tar\.gz", name)
    assert content == b"second"
    assert [post_as(proxy, "é" * 125 + ".txt").status for _ in range(2)] == [200, 200]


def test_if_exists_fail(eddy):
    proxy = eddy(responding(put(if_exists="fail")))
    statuses = in_parallel(8, lambda n: proxy.post(str(n)).status)
    assert sorted(statuses) == [200] + [400] * 7
    assert stored(eddy) == {"a.txt": str(statuses.index(200)).encode()}


def test_if_exists_overwrite_keeps_who_may_read(eddy):
    proxy = eddy(responding(put(if_exists="overwrite")))
    proxy.post("first")
    (eddy.folder / "out/a.txt").chmod(0o600)
    proxy.post("second")
    assert stored(eddy) == {"a.txt": b"second"}
    assert (eddy.folder / "out/a.txt").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("fields", "left"),
    [
        ({}, 12),
        ({"if_exists": "overwrite"}, 1),
        ({"keep": "request", "filename": "a/b/c.txt"}, 0),
        ({"keep": "request", "if_exists": "overwrite"}, 0),
    ],
)
def test_concurrent_requests_download_their_own_bytes(eddy, fields, left):
    proxy = eddy(responding(put(**fields), **DOWNLOAD))
    bodies = [bytes([n]) * (20_000 * n) for n in range(12)]
    assert in_parallel(12, lambda n: proxy.post(bodies[n]).body) == bodies
    assert len(stored(eddy)) == left


def test_a_large_upload_passes_through_the_disk_and_not_through_memory(eddy):
    proxy = eddy(responding(put(keep="request"), **DOWNLOAD))
    proxy.post("warm up")
    before = peak_memory(proxy.process.pid)
    upload = random.Random(1).randbytes(40 << 20)
    assert proxy.post(upload).body == upload
    assert peak_memory(proxy.process.pid) - before < 20 << 20


def test_drop_does_not_read_a_stored_upload_back(eddy):
    def dropping(*processors):
        config = json.loads(responding(*processors)) | {"output": {"drop": {}}}
        return eddy(json.dumps(config), {"limits.max_body_bytes": "100KB"})

    upload = b"x" * 300_000
    assert dropping(put()).post(upload).status == 200
    assert stored(eddy) == {"a.txt": upload}
    assert_problem(dropping().post(upload), 413)


def test_a_streamed_message_travels_on(eddy, upstream):
    config = json.loads(responding(put(), put(filename="b.txt")))
    proxy = eddy(json.dumps(config | {"output": {"http_client": {"url": upstream.url}}}))
    upload = "0123456789" * 30_000
    assert proxy.post(upload).status == 200
    assert upstream.bodies == [upload]
    assert stored(eddy) == {"a.txt": upload.encode(), "b.txt": upload.encode()}


def test_parts_become_files_and_gzip_is_undone(eddy):
    proxy = eddy(responding(put(filename='${! @http_server_part_filename | "plain" }')))
    proxy.post(form(Part("f", b"one", "1.txt"), Part("f", b"two", "2.txt")), headers=FORM)
    proxy.post(gzip.compress(b"three"), headers={"Content-Encoding": "gzip"})
    assert stored(eddy) == {"1.txt": b"one", "2.txt": b"two", "plain": b"three"}


def test_a_flagged_message_is_not_stored(eddy):
    assert_problem(eddy(responding({"mapping": 'root = throw("no")'}, put())).post("secret"), 400)
    assert stored(eddy) == {}


def test_an_unfinished_upload_is_never_seen_even_after_a_crash(eddy):
    proxy = eddy(responding(put()))
    proxy.connect().send(request_bytes(b"x" * 400_000)[:200_000])
    eventually((eddy.folder / "out").exists, "the upload to begin")
    assert stays(lambda: stored(eddy) == {})
    kill(proxy)
    assert stored(eddy) == {}


def test_a_write_that_fails_is_a_5xx_and_leaves_nothing(eddy):
    proxy = eddy(responding(put(filename="a/b.txt")))
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    for size in (30_000, 100_000):
        assert_problem(proxy.post(b"x" * size), 500)
    assert list((eddy.folder / "out").iterdir()) == []
    assert proxy.post("small").status == 200


def test_a_file_kept_for_a_duration_goes_with_its_folders(eddy):
    lasting = put(filename="lasting", keep="1h")
    proxy = eddy(responding(put(filename="a/b/c.txt", keep="100ms"), lasting))
    assert proxy.post("hello").status == 200
    eventually(lambda: on_record(eddy) == 1, "the sweep")
    assert [p.name for p in (eddy.folder / "out").iterdir()] == ["lasting"]


def test_a_file_kept_for_the_request_goes_when_that_fails_or_times_out(eddy, upstream):
    failing = {"mapping": 'root = throw("no")'}
    assert_problem(eddy(responding(put(keep="request"), failing)).post("hello"), 400)
    assert stored(eddy) == {}
    upstream.hold()
    proxy = eddy(responding(put(keep="request"), CALL), {"input.http_server.timeout": "300ms"})
    assert_problem(proxy.post("hello"), 504)
    eventually(lambda: not (eddy.folder / "out/a.txt").exists(), "the sweep")
    assert stored(eddy) == {}


def test_after_a_crash_only_what_was_recorded_and_is_unchanged_is_swept(eddy, upstream):
    steps = [put(filename=name, keep="request") for name in ("gone", "replaced", "edited")]
    steps += [put(filename="expired", keep="1ms"), put(filename="lasting", keep="1h")]
    config = responding(*steps, put(filename="forever"), CALL)
    upstream.hold()
    proxy = eddy(config)
    proxy.begin("hello")
    eventually(lambda: upstream.requests, "the files to be written")
    # Another process with the same data directory leaves the files of a live request alone.
    assert eddy.run(json.dumps(json.loads(config) | {"input": {"stdin": {}}})).returncode == 0
    assert len(stored(eddy)) == 6
    kill(proxy)

    out = eddy.folder / "out"
    (out / "replaced").unlink()
    (out / "replaced").write_text("theirs")
    (out / "edited").write_text("hello again")
    (out / "stranger").write_text("hello")
    eddy(config)
    eventually(lambda: on_record(eddy) == 1, "the sweep")
    assert sorted(stored(eddy)) == ["edited", "forever", "lasting", "replaced", "stranger"]


def test_nothing_is_stored_if_its_expiry_cannot_be_recorded(eddy):
    (eddy.folder / "eddy-data").write_text("not a folder")
    assert_problem(eddy(responding(put(keep="1h"))).post("hello"), 500)
    assert stored(eddy) == {}


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"keep": "1w"}, "forever, request or a duration"),
        ({"keep": "-1s"}, "forever, request or a duration"),
        ({"filename": "../a"}, "leave the directory"),
        ({"directory": "${! @a }"}, "not interpolated"),
    ],
)
def test_lint(eddy, fields, complaint):
    assert complaint in lint_error(eddy, responding(put(**fields)))
