"""No upload to `file_put` can fill the disk."""

import subprocess

import pytest

from harness import assert_problem
from responding import put, responding


def head(field):
    return f"POST /post HTTP/1.1\r\nHost: a\r\n{field}\r\n\r\n".encode()


def files(eddy):
    return list((eddy.folder / "out").rglob("*"))


@pytest.mark.parametrize("limit", [10, 200_000])
def test_max_bytes(eddy, limit):
    proxy = eddy(responding(put(max_bytes=limit)))
    assert "max_bytes" in assert_problem(proxy.post("x" * (limit + 1)), 413)["detail"]
    assert files(eddy) == []
    assert proxy.post("x" * limit).status == 200
    assert [file.stat().st_size for file in files(eddy)] == [limit]


def test_a_body_of_unknown_length_is_cut_off(eddy):
    proxy = eddy(responding(put(max_bytes="100KB")))
    chunk = f"{100_001:x}\r\n{'x' * 100_001}\r\n"
    caller = proxy.connect().send(head("Transfer-Encoding: chunked") + chunk.encode())
    assert_problem(caller.response(), 413)
    assert files(eddy) == []


def test_a_declared_length_above_the_default_is_refused_unread(eddy):
    proxy = eddy(responding(put()))
    caller = proxy.connect().send(head(f"Content-Length: {(1 << 30) + 1}") + b"x" * 100_000)
    assert "1GiB" in assert_problem(caller.response(), 413)["detail"]


def test_a_reserve_of_free_space_is_left(eddy):
    (eddy.folder / "out").mkdir()
    mount = 'mount -t tmpfs -o size=4m none out && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*small_disk, "true"], cwd=eddy.folder, check=False).returncode != 0:
        pytest.skip("needs a mount namespace")
    proxy = eddy(responding(put()), prefix=small_disk)
    assert proxy.post("x" * 3_000_000).status == 200
    assert_problem(proxy.post("x" * 200_000), 503)
