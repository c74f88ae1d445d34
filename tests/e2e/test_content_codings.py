"""A Content-Encoding is undone for whatever reads the body."""

import bz2
import gzip
import zlib

import brotli
import pytest
import zstandard

from harness import assert_problem
from pipelines import ECHO, PROXY, mapped

pytestmark = pytest.mark.usefixtures("http_version")

DOCUMENT = b'{"n":"' + b"a" * 40 + b'"}'


def snappy(data):
    """One block of one literal, of at most 60 bytes."""
    return bytes([len(data), (len(data) - 1) << 2]) + data


def lz4(data):
    """A frame of one stored block."""
    size = (len(data) | 1 << 31).to_bytes(4, "little")
    return bytes.fromhex("04224d18607073") + size + data + bytes(4)


CODINGS = {
    "gzip": gzip.compress,
    "X-GZip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data)[2:-4],
    "br": brotli.compress,
    "zstd": zstandard.compress,
    "snappy": snappy,
    "lz4": lz4,
    "bzip2": bz2.compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
    "identity,zstd": zstandard.compress,
}


def test_each_coding_is_undone_and_bad_data_is_refused(eddy):
    proxy = eddy(mapped("root = this"))
    for name, encode in CODINGS.items():
        headers = {"Content-Encoding": name}
        assert proxy.post(encode(DOCUMENT), headers=headers).body == DOCUMENT
        refused = proxy.post(encode(DOCUMENT)[:-2], headers=headers)
        assert_problem(refused, 400)
        assert "does not match its Content-Encoding" in refused.text


def test_no_coding_expands_past_the_limit(eddy):
    proxy = eddy(mapped("root = content().length()"), {"limits.max_body_bytes": 100_000})
    for name in ("gzip", "br", "zstd", "bzip2", "gzip, br"):
        headers = {"Content-Encoding": name}
        assert proxy.post(CODINGS[name](bytes(100_000)), headers=headers).text == "100000"
        assert_problem(proxy.post(CODINGS[name](bytes(100_001)), headers=headers), 413)
    empty_members = brotli.compress(gzip.compress(b"") * 10_000)
    assert_problem(proxy.post(empty_members, headers={"Content-Encoding": "gzip, br"}), 413)
    assert "lists over" in proxy.post("x", headers={"Content-Encoding": "br,br,br,br"}).text


@pytest.mark.parametrize(
    "step",
    [{"mapping": 'root = content().decompress("snappy")'}, {"decompress": {"algorithm": "snappy"}}],
)
def test_decompressing_what_the_header_names_works_once(eddy, step):
    proxy = eddy(ECHO, {"pipeline.processors": [step]})
    for name in ("snappy", "identity", "x-own"):
        assert proxy.post(snappy(DOCUMENT), headers={"Content-Encoding": name}).body == DOCUMENT
    both = gzip.compress(snappy(DOCUMENT))
    assert proxy.post(both, headers={"Content-Encoding": "snappy, gzip"}).body == DOCUMENT


def test_a_body_in_an_unknown_coding_is_readable_and_keeps_its_header(eddy, upstream):
    mapping = "root = if content().length() == 3 { content() } else { this }"
    proxy = eddy(mapped(mapping, PROXY))
    headers = {"Content-Encoding": "aes128gcm"}
    assert proxy.post(b"\0\xff\1", headers=headers).status == 200
    sent = upstream.only_request
    assert (sent.body, sent.headers["Content-Encoding"]) == (b"\0\xff\1", "aes128gcm")
    refused = proxy.post(b"\0\xff", headers=headers)
    assert_problem(refused, 400)
    assert "a Content-Encoding that eddy cannot undo" in refused.text
