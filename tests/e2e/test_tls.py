"""TLS toward callers and toward upstreams."""

import shutil
import ssl

import pytest

from gateways import GATEWAY, await_rest, client, get, limits, secure_gateway, server
from harness import BINARY, Authority, assert_problem, eventually, free_port, request_bytes
from harness.certificates import Identity
from pipelines import mapped


def served_name(front):
    with front.connect() as caller:
        return dict(name for (name,) in caller.socket.getpeercert()["subject"])["commonName"]


def install(identity, folder):
    return Identity(
        shutil.copy(identity.cert, folder / "cert.pem"),
        shutil.copy(identity.key, folder / "key.pem"),
    )


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=str)
def test_an_input_serves_tls(eddy, upstream, authority, version):
    config = mapped('meta "X-Tls" = @http_server_tls_version', GATEWAY)
    proxy, port = secure_gateway(eddy, authority.issue(), config=config)
    context = authority.client_context()
    context.maximum_version = version
    caller = proxy.client(port, context).connect()
    assert [caller.post(text).text for text in "ab"] == ["up:a", "up:b"]
    sent = upstream.requests[0].headers
    assert sent["X-Forwarded-Proto"] == "https"
    assert sent["X-Tls"] == caller.socket.version()


def test_the_shared_listener_serves_tls(eddy, upstream, authority):
    port, files = free_port(), authority.issue().files
    settings = {"http.address": f"127.0.0.1:{port}"} | {f"http.{k}": v for k, v in files.items()}
    flags = [word for key, value in settings.items() for word in ("-s", f"{key}={value}")]
    proxy = eddy.spawn([str(BINARY), "run", *flags, eddy.write(GATEWAY)], port)
    eventually(proxy.is_listening, "eddy to listen")
    front = proxy.client(port, authority.client_context())
    assert (front.get("/ping").text, front.post("hi").text) == ("pong", "up:hi")


def test_pipelined_requests_of_awkward_sizes_pass_through_tls(eddy, upstream, authority):
    proxy, port = secure_gateway(eddy, authority.issue())
    bodies = [b"a" * size for size in (0, 1, 16383, 16384, 16385, 65536, 65537, 3)]
    caller = proxy.client(port, authority.client_context()).connect()
    caller.send(b"".join(map(request_bytes, bodies)))
    assert [caller.response().body for _ in bodies] == [b"up:" + body for body in bodies]


def test_a_connection_ends_with_close_notify(eddy, upstream, authority):
    proxy, port = secure_gateway(eddy, authority.issue())
    caller = proxy.client(port, authority.client_context()).connect()
    assert caller.send(get("/", {"Connection": "close"})).response().status == 200
    assert caller.rest() == b""


def test_failed_handshakes_reach_nothing_and_leak_nothing(
    eddy, upstream, authority, other_authority
):
    proxy, port = secure_gateway(eddy, authority.issue(), limits(header_timeout="1s"))
    before = proxy.descriptor_count()
    silent = proxy.client(port).connect()
    halfway = proxy.client(port).connect().send(b"\x16\x03\x01\x02\x00\x01")
    proxy.client(port).connect().send(get())
    with pytest.raises(ssl.SSLCertVerificationError):
        proxy.client(port, other_authority.client_context()).connect()
    assert silent.is_dropped()
    assert halfway.is_dropped()
    await_rest(proxy)
    eventually(lambda: proxy.descriptor_count() <= before, "the descriptors to be closed")
    assert upstream.requests == []


def test_a_chain_is_served_whole(eddy, upstream, authority, tmp_path):
    intermediate = Authority(tmp_path, "intermediate", authority)
    identity = intermediate.issue()
    identity.cert.write_text(identity.cert.read_text() + intermediate.cert.read_text())
    proxy, port = secure_gateway(eddy, identity)
    assert proxy.client(port, authority.client_context()).get("/").status == 200


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=str)
def test_callers_must_show_a_certificate_of_the_client_ca(
    eddy, upstream, authority, other_authority, version
):
    config = mapped('meta "X-Subject" = @http_server_tls_subject', GATEWAY)
    settings = server(client_ca_file=str(authority.cert))
    proxy, port = secure_gateway(eddy, authority.issue(), settings, config)

    def call(identity):
        context = authority.client_context(identity)
        context.maximum_version = version
        return proxy.client(port, context).get("/", {"X-Subject": "CN=forged"})

    for refused in (None, other_authority.issue("eve"), authority.issue("old", days=-1)):
        with pytest.raises((ssl.SSLError, ConnectionError)):
            call(refused)
    assert call(authority.issue("ada")).status == 200
    assert upstream.only_request.headers["X-Subject"] == "CN=ada"


@pytest.mark.parametrize("fault", ["missing", "not PEM", "another key", "no key", "empty CA"])
def test_unusable_certificate_files_stop_start_up(eddy, upstream, authority, tmp_path, fault):
    (tmp_path / "junk.pem").write_text("junk")
    (tmp_path / "empty.pem").touch()
    change = {
        "missing": {"cert_file": "absent.pem"},
        "not PEM": {"cert_file": "junk.pem"},
        "another key": {"key_file": str(authority.issue().key)},
        "no key": {"key_file": ""},
        "empty CA": {"client_ca_file": "empty.pem"},
    }[fault]
    fields = authority.issue().files | change
    done = eddy.run(GATEWAY, server(address=f"127.0.0.1:{free_port()}", **fields))
    assert done.returncode == 1
    assert ".pem" in done.stderr or "key_file" in done.stderr


@pytest.mark.parametrize("signalled", [True, False], ids=["SIGHUP", "by itself"])
def test_a_renewed_certificate_is_picked_up(eddy, upstream, authority, tmp_path, signalled):
    proxy, port = secure_gateway(eddy, install(authority.issue("old"), tmp_path))
    front = proxy.client(port, authority.client_context())
    earlier = front.connect()
    assert served_name(front) == "old"
    install(authority.issue("new"), tmp_path)
    if signalled:
        assert proxy.reload() is None
    else:
        eventually(lambda: served_name(front) == "new", "the new certificate")
    assert [served_name(front) for _ in range(4)] == ["new"] * 4
    assert earlier.post("still here").status == 200


def test_a_half_renewed_certificate_leaves_the_old_one_serving(eddy, upstream, authority, tmp_path):
    installed = install(authority.issue("old"), tmp_path)
    proxy, port = secure_gateway(eddy, installed)
    front = proxy.client(port, authority.client_context())
    renewed = authority.issue("new")
    shutil.copy(renewed.cert, installed.cert)
    assert proxy.reload()

    def complained():
        assert served_name(front) == "old"
        return "keeping the current certificate" in proxy.log

    eventually(complained, "a warning")
    shutil.copy(renewed.key, installed.key)
    eventually(lambda: served_name(front) == "new", "the new certificate")


def toward(upstream, authority=None, host="127.0.0.1", **tls):
    """Settings for calling the upstream over TLS, trusting `authority`."""
    tls |= {"root_cas_file": str(authority.cert)} if authority else {}
    url = f"https://{host}:{upstream.port}"
    return client(url=url, retries=0) | (client(tls={"enabled": True, **tls}) if tls else {})


@pytest.mark.parametrize(
    ("host", "valid_for", "name_sent"),
    [("localhost", "DNS:localhost", "localhost"), ("127.0.0.1", "IP:127.0.0.1", None)],
)
def test_a_name_is_sent_as_sni_and_an_address_is_not(
    eddy, upstream, authority, host, valid_for, name_sent
):
    names = []
    context = authority.issue(valid_for=valid_for).server_context()
    context.sni_callback = lambda _socket, name, _context: names.append(name)
    upstream.use_tls(context)
    caller = eddy(GATEWAY, toward(upstream, authority, host)).connect()
    assert [caller.post(text).text for text in "abc"] == ["up:a", "up:b", "up:c"]
    assert names == [name_sent], "one handshake, whose connection is then reused"


def test_roots_apply_unless_tls_is_switched_off(eddy, upstream, authority):
    upstream.use_tls(authority.issue().server_context())
    roots = {"root_cas_file": str(authority.cert)}
    assert eddy(GATEWAY, toward(upstream) | client(tls=roots)).post().status == 200
    off = client(tls={"enabled": False, **roots})
    assert eddy(GATEWAY, toward(upstream) | off).post().status == 502


def test_roots_come_from_the_config_or_else_the_system(eddy, upstream, authority):
    upstream.use_tls(authority.issue().server_context())
    pem = authority.cert.read_text()
    assert eddy(GATEWAY, toward(upstream, root_cas=pem)).post().status == 200
    assert eddy(GATEWAY, toward(upstream), SSL_CERT_FILE=authority.cert).post().status == 200


@pytest.mark.parametrize(
    ("fault", "logged"),
    [
        ("unknown to the system", "issuer"),
        ("another issuer", "issuer"),
        ("another name", "mismatch"),
        ("another address", "mismatch"),
        ("expired", "expired"),
    ],
)
def test_an_upstream_that_fails_verification_is_sent_nothing(
    eddy, upstream, authority, other_authority, fault, logged
):
    terms, trusted, host = {
        "unknown to the system": ({}, None, "127.0.0.1"),
        "another issuer": ({}, other_authority, "127.0.0.1"),
        "another name": ({"valid_for": "DNS:other.example"}, authority, "localhost"),
        "another address": ({"valid_for": "IP:127.0.0.2,DNS:localhost"}, authority, "127.0.0.1"),
        "expired": ({"days": -1}, authority, "127.0.0.1"),
    }[fault]
    upstream.use_tls(authority.issue(**terms).server_context())
    proxy = eddy(GATEWAY, toward(upstream, trusted, host))
    assert_problem(proxy.post("secret"), 502)
    proxy.await_log_line(logged)
    assert upstream.requests == []


def test_skip_cert_verify_accepts_any_upstream(eddy, upstream, other_authority):
    upstream.use_tls(other_authority.issue(valid_for="DNS:other.example", days=-1).server_context())
    assert eddy(GATEWAY, toward(upstream, skip_cert_verify=True)).post("hi").text == "up:hi"


def test_plain_http_to_a_tls_upstream_gets_502(eddy, upstream, authority):
    upstream.use_tls(authority.issue().server_context())
    assert_problem(eddy(GATEWAY).post(), 502)


@pytest.mark.parametrize("form", ["files", "text", "encrypted"])
def test_a_client_certificate_is_shown_to_the_upstream(eddy, upstream, authority, form):
    upstream.use_tls(authority.issue().server_context(clients=authority))
    own = authority.issue("gateway", password="sesame" if form == "encrypted" else "")
    fields = {
        "files": own.files,
        "text": {"cert": own.cert.read_text(), "key": own.key.read_text()},
        "encrypted": own.files | {"password": "sesame"},
    }[form]
    assert eddy(GATEWAY, toward(upstream, authority, client_certs=[fields])).post().status == 200
    (connection,) = upstream.used_connections
    assert connection.getpeercert()["subject"] == ((("commonName", "gateway"),),)


def test_an_upstream_that_wants_a_certificate_gives_502_without_one(eddy, upstream, authority):
    upstream.use_tls(authority.issue().server_context(clients=authority))
    assert_problem(eddy(GATEWAY, toward(upstream, authority)).post(), 502)
    assert upstream.requests == []


def test_a_wrong_key_password_stops_start_up(eddy, upstream, authority):
    fields = authority.issue(password="sesame").files | {"password": "hunter2"}
    done = eddy.run(GATEWAY, toward(upstream, authority, client_certs=[fields]))
    assert done.returncode == 1
    assert "password" in done.stderr
    assert "hunter2" not in done.stderr


def test_a_tls_connection_that_the_upstream_closed_costs_no_post(eddy, upstream, authority):
    upstream.use_tls(authority.issue().server_context())
    proxy = eddy(GATEWAY, toward(upstream, authority))
    caller = proxy.connect()
    assert caller.post().status == 200
    upstream.drop_connections()
    eventually(lambda: proxy.metrics()("eddy_upstream_connections_idle") == 0, "an empty pool")
    assert caller.post().status == 200
