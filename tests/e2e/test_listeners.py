"""Listeners: the client's address, certificates, Unix sockets and upgrades."""

import socket
import ssl
import stat
import struct
import subprocess
import threading
from contextlib import closing

import pytest

from harness import BINARY, Client, assert_problem, eventually, request_bytes
from harness.wire import read_response
from journals import stop
from route_configs import listener, proxied, routed, says

WHO = {"processors": [{"mapping": "root = client_ip()"}], "output": {"sync_response": {}}}
LOCAL = ["127.0.0.1"]
BINARY_HEADER = b"\r\n\r\n\0\r\nQUIT\n"


def ask(connection):
    with closing(connection), connection.makefile("rb") as stream:
        connection.sendall(request_bytes(target="/x", method="GET"))
        return read_response(stream, "GET").text


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=10)


@pytest.mark.parametrize(
    ("trusted", "forwarded", "client"),
    [
        ([], "192.0.2.1", "127.0.0.1"),
        (LOCAL, "198.51.100.9, 192.0.2.1", "192.0.2.1"),
        ([*LOCAL, "10.0.0.0/8"], "198.51.100.9, 192.0.2.1:443, 10.1.1.1", "192.0.2.1"),
        (LOCAL, "192.0.2.1, junk", "127.0.0.1"),
    ],
)
def test_only_trusted_proxies_name_the_client(eddy, trusted, forwarded, client):
    port, entry = listener(trusted_proxies=trusted)
    proxy = eddy(routed(WHO, listeners=[entry], logger={"access_log": True}))
    assert Client(port).get("/x", {"X-Forwarded-For": forwarded}).text == client
    proxy.await_log_line(f'"remote_ip":"{client}"')


def test_allow_ips_and_limits_use_the_clients_address(eddy, upstream):
    port, entry = listener(trusted_proxies=LOCAL)
    limit = {"count": 1, "interval": "1h", "key": "client_ip()"}
    inner = proxied(path="/inner", allow_ips=["192.0.2.0/24"], rate_limit=limit)
    eddy(routed(inner, proxied(), listeners=[entry]))

    def call(address, path="/inner"):
        return Client(port).get(path, {"X-Forwarded-For": address})

    assert [call(f"192.0.2.{n}").status for n in (1, 2, 1)] == [200, 200, 429]
    assert_problem(call("198.51.100.9"), 403)
    assert_problem(call("198.51.100.9", "/INNER"), 404)
    assert upstream.requests[0].headers["X-Forwarded-For"] == "192.0.2.1, 127.0.0.1"


V2 = BINARY_HEADER + b"\x21\x11" + struct.pack(">H4B4BHH", 15, 192, 0, 2, 7, 10, 0, 0, 1, 1, 2)


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize(
    ("header", "client"),
    [
        (b"PROXY TCP6 2001:db8::7 ::1 1 2\r\n", "2001:db8::7"),
        (V2 + b"\x04\0\0", "192.0.2.7"),
        (BINARY_HEADER + b"\x20\0\0\0", "127.0.0.1"),
    ],
    ids=["text", "binary", "local"],
)
def test_the_proxy_protocol_names_the_client(eddy, authority, secure, header, client):
    files = authority.issue().files if secure else {}
    port, entry = listener(proxy_protocol=True, trusted_proxies=LOCAL, **files)
    eddy(routed(WHO, listeners=[entry]))
    connection = connect(port)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(header[:9])
    connection.sendall(header[9:])
    if secure:
        connection = authority.client_context().wrap_socket(connection, server_hostname="127.0.0.1")
    assert ask(connection) == client


@pytest.mark.parametrize(
    ("trusted", "header", "cause"),
    [
        (LOCAL, b"", "does not start with"),
        (LOCAL, b"PROXY TCP4 junk ::1 1 2\r\n", "malformed"),
        (["10.0.0.0/8"], b"PROXY TCP4 10.0.0.1 10.0.0.2 1 2\r\n", "trusted_proxies"),
    ],
)
def test_a_connection_without_a_trusted_header_is_closed(eddy, trusted, header, cause):
    port, entry = listener(proxy_protocol=True, trusted_proxies=trusted)
    proxy = eddy(routed(WHO, listeners=[entry]))
    with pytest.raises(ConnectionError):
        Client(port).connect().send(header + request_bytes()).response()
    assert cause in proxy.await_log("refused a connection")["error"]


def test_sni_chooses_the_certificate_and_ciphers_are_modern(eddy, authority):
    names = {"shop": "DNS:shop.test", "api": "DNS:api.test", "wild": "DNS:*.api.test"}
    port, entry = listener(certificates=[authority.issue(*one).files for one in names.items()])
    eddy(routed(says("in"), listeners=[entry]))
    context = authority.client_context()
    for name in ("shop.test", "API.test", "eu.api.test"):
        assert ask(context.wrap_socket(connect(port), server_hostname=name)) == "in"
    with pytest.raises(ssl.SSLCertVerificationError), connect(port) as plain:
        context.wrap_socket(plain, server_hostname="other.test")
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("ECDHE+AES+SHA256:!AESGCM")
    with pytest.raises(ssl.SSLError, match="HANDSHAKE_FAILURE"), connect(port) as plain:
        context.wrap_socket(plain, server_hostname="shop.test")


def test_a_unix_socket_serves_as_a_listener_and_as_an_upstream(eddy):
    config = routed(WHO, listeners=[{"address": "unix:inner.sock", "socket_mode": "600"}])
    inner = eddy(config)
    assert stat.S_IMODE((eddy.folder / "inner.sock").stat().st_mode) == 0o600
    assert "already in use" in eddy.run(config).stderr
    outer = eddy(routed({"proxy": "unix:inner.sock"}))
    assert outer.get("/x").text == "unix"
    stop(inner)
    eddy(config)
    eventually(lambda: outer.get("/x").status == 200, "the socket that replaces the stale one")


def test_a_file_at_a_sockets_path_is_kept(eddy):
    (eddy.folder / "notes").write_text("mine")
    assert "not a socket" in eddy.run(routed(WHO, listeners=[{"address": "unix:notes"}])).stderr
    assert (eddy.folder / "notes").read_text() == "mine"


def answers_during(port, action):
    """What callers get, each on a new connection, while `action` runs."""
    answers, done = [], threading.Event()

    def call():
        while not done.is_set() and len(answers) < 20_000:
            try:
                answers.append(ask(connect(port)))
            except OSError as failure:
                answers.append(repr(failure))

    callers = [threading.Thread(target=call) for _ in range(3)]
    for caller in callers:
        caller.start()
    try:
        eventually(lambda: answers, "a first answer")
        action()
        eventually(lambda: answers[-1] == "new", "the new process")
    finally:
        done.set()
        for caller in callers:
            caller.join()
    return set(answers)


def test_a_second_process_takes_over_with_no_failed_request(eddy):
    port, entry = listener(reuse_port=True)
    old = eddy(routed(says("old"), listeners=[entry]))

    def upgrade():
        eddy(routed(says("new"), listeners=[entry]))
        stop(old)

    assert answers_during(port, upgrade) == {"old", "new"}


def test_a_socket_from_systemd_holds_callers_through_a_restart(eddy):
    port, entry = listener()
    started = []
    with socket.create_server(("127.0.0.1", port)) as held:

        def start(word):
            path = eddy.write(routed(says(word), listeners=[entry], http={"enabled": False}))
            script = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" run --threads 1 "$1" 3<&0 </dev/null'
            command = ["sh", "-c", script, BINARY, path]
            started.append(subprocess.Popen(command, stdin=held, cwd=eddy.folder))

        def restart():
            started[0].terminate()
            assert started[0].wait(20) == 0
            start("new")

        try:
            start("old")
            assert answers_during(port, restart) == {"old", "new"}
        finally:
            for process in started:
                process.terminate()
                process.wait(20)
