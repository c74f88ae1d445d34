"""Clients and servers that were not written for these tests, with eddy between them."""

import asyncio
import gzip
import os
import random
import subprocess

import pytest
import requests
import websockets

from gateways import CHUNKED, GATEWAY, client, secure_gateway, server
from harness import Raw, Reply, chunk
from harness.forms import Part, parts_of
from harness.system import PATIENCE
from harness.wire import Headers, serialize
from pipelines import mapped

NOISE = random.Random(1).randbytes(3_000_000)


@pytest.fixture
def run(tmp_path):
    """Runs a program untouched by this machine's proxies and personal settings."""
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}

    def complete(*command, stdin=b"", check=True, **variables):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=tmp_path,
            env=env | variables,
            input=stdin,
            capture_output=True,
            timeout=2 * PATIENCE,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    return complete


@pytest.fixture
def session():
    with requests.Session() as made:
        made.trust_env = False
        yield made


def url_of(proxy):
    return f"http://127.0.0.1:{proxy.port}"


def test_curl_uploads_files_streams_and_forms(eddy, upstream, run, tmp_path):
    (tmp_path / "noise.bin").write_bytes(NOISE)
    url = url_of(eddy(GATEWAY))
    assert run("curl", "-sSf", "-T", "noise.bin", f"{url}/file").stdout == b"up:" + NOISE
    assert run("curl", "-sSf", "-T", "-", f"{url}/pipe", stdin=NOISE).stdout == b"up:" + NOISE
    run("curl", "-sSf", "-F", "a=1", "-F", "f=@noise.bin;type=image/png", url)
    assert parts_of(upstream.requests[2]) == [
        Part("a", b"1"),
        Part("f", NOISE, "noise.bin", "image/png"),
    ]


def test_curl_over_tls_reuses_its_connection(eddy, upstream, run, authority):
    _, port = secure_gateway(eddy, authority.issue())
    url = f"https://127.0.0.1:{port}/[1-3]"
    done = run("curl", "-sSf", "--http2", "--cacert", authority.cert, "-w", "%{num_connects} ", url)
    assert done.stdout == b"up:1 up:0 up:0 "


def test_curl_that_offers_http_2_in_the_clear_is_served(eddy, upstream, run):
    assert run("curl", "-sSf", "--http2", "-d", "hi", url_of(eddy(GATEWAY))).stdout == b"up:hi"


def test_curl_notices_a_download_that_is_cut_short(eddy, upstream, run):
    upstream.answer(Raw(Reply(body=NOISE).raw().data[:-1]))
    partial_file = 18
    assert run("curl", "-sS", url_of(eddy(GATEWAY)), check=False).returncode == partial_file


def test_requests_follows_a_redirect_with_cookies_and_decodes_gzip(eddy, upstream, session):
    cookies = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2; Expires=Fri, 01 Jan 2100 00:00:00 GMT")]
    upstream.answer(
        Reply(303, "", [("Location", "/home"), *cookies]),
        Reply(200, gzip.compress(NOISE), {"Content-Encoding": "gzip"}),
    )
    url = url_of(eddy(GATEWAY))
    response = session.post(f"{url}/login", json={"a": 1}, auth=("ada", "x"), timeout=PATIENCE)
    assert (response.url, response.content) == (f"{url}/home", NOISE)
    login, home = upstream.requests
    assert (login.json(), login.headers["Authorization"]) == ({"a": 1}, "Basic YWRhOng=")
    assert (home.method, home.headers["Cookie"]) == ("GET", "a=1; b=2")


def test_requests_sends_a_generator_and_a_form_through_a_mapping(eddy, upstream, session):
    url = url_of(eddy(mapped("root = content().uppercase()", GATEWAY)))
    pieces = (b"ab" * 1000 for _ in range(100))
    assert session.put(url, data=pieces, timeout=PATIENCE).content == b"up:" + b"AB" * 100_000
    session.post(url, data={"a": "x"}, files={"f": ("é.txt", "y", "text/x")}, timeout=PATIENCE)
    assert parts_of(upstream.requests[1]) == [Part("a", b"X"), Part("f", b"Y", "é.txt", "text/x")]


@pytest.mark.parametrize("tls", [False, True], ids=["ws", "wss"])
def test_websockets_talk_through_it(eddy, authority, tls):
    async def echo(peer):
        await peer.send(f"welcome to {peer.path}")
        async for message in peer:
            await peer.send(message)

    async def talk():
        options = {"subprotocols": ["chat"], "max_size": None}
        async with websockets.serve(echo, "127.0.0.1", 0, **options) as service:
            address = f"http://127.0.0.1:{service.sockets[0].getsockname()[1]}"
            if tls:
                _, port = secure_gateway(eddy, authority.issue(), UPSTREAM=address)
                url, options["ssl"] = f"wss://127.0.0.1:{port}", authority.client_context()
            else:
                url = f"ws://127.0.0.1:{eddy(GATEWAY, UPSTREAM=address).port}"
            async with websockets.connect(f"{url}/room?a=1", **options) as caller:
                assert (caller.subprotocol, await caller.recv()) == ("chat", "welcome to /room?a=1")
                for message in ("héllo", NOISE, ""):
                    await caller.send(message)
                    assert await caller.recv() == message
                await (await caller.ping())
            return caller.close_code

    assert asyncio.run(asyncio.wait_for(talk(), 2 * PATIENCE)) == 1000


def serve_git(upstream, run, root):
    """Makes the upstream a CGI host for `git http-backend`."""

    def backend(request):
        path, _, query = request.target.partition("?")
        variables = {
            f"HTTP_{name.upper().replace('-', '_')}": value
            for name, value in request.headers.fields
        }
        variables |= {
            "GIT_PROJECT_ROOT": str(root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "ada",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": variables.get("HTTP_CONTENT_TYPE", ""),
        }
        output = run("git", "http-backend", stdin=request.body, **variables).stdout
        head, body = output.split(b"\r\n\r\n", 1)
        fields = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        status = int(fields.pop("Status", "200")[:3])
        # As a CGI host does, which cannot know the length in advance.
        pieces = [chunk(body[at : at + 8192]) for at in range(0, len(body), 8192)]
        start = f"HTTP/1.1 {status} CGI"
        framed = b"".join(pieces) + chunk("")
        return Raw(serialize(start, Headers(fields | CHUNKED), framed), close=False)

    upstream.handler = backend


@pytest.mark.parametrize("tls", [False, True], ids=["http", "https"])
def test_git_pushes_and_clones(eddy, upstream, run, authority, tmp_path, tls):
    def git(*arguments):
        identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
        return run("git", *identity, *arguments, GIT_SSL_CAINFO=str(authority.cert)).stdout

    git("init", "--bare", "--initial-branch=main", "served/project.git")
    serve_git(upstream, run, tmp_path / "served")
    route = server(path="/git/") | client(strip_prefix="/git")
    if tls:
        base = f"https://127.0.0.1:{secure_gateway(eddy, authority.issue(), route)[1]}"
    else:
        base = url_of(eddy(GATEWAY, route))
    remote = f"{base}/git/project.git"

    git("init", "--initial-branch=main", "first")
    (tmp_path / "first/noise.bin").write_bytes(NOISE)
    git("-C", "first", "add", ".")
    git("-C", "first", "commit", "-m", "Add noise")
    git("-C", "first", "push", remote, "main")
    (push,) = [request for request in upstream.requests if len(request.body) > len(NOISE)]
    assert push.headers["Transfer-Encoding"] == "chunked"

    git("clone", remote, "second")
    assert (tmp_path / "second/noise.bin").read_bytes() == NOISE
    assert git("-C", "second", "rev-parse", "HEAD") == git("-C", "first", "rev-parse", "HEAD")
