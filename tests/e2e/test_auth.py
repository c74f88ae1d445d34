"""Who may call a route. Tokens come from PyJWT, and signatures from Python's own library."""

import base64
import gzip
import hmac
import json
import secrets
import string
import time
from datetime import UTC, datetime

import jwt
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa, x25519

from harness import assert_problem, in_parallel, request_bytes
from pipelines import ECHO, PROXY, mapped

AUTH = "input.http_server.auth"
SECRET, OTHER_SECRET, WRONG = (secrets.token_hex(32) for _ in range(3))
TOMORROW = int(time.time()) + 86400


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def basic(login):
    return {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()}


def sign(body, secret=SECRET, algorithm="sha256"):
    return hmac.digest(secret.encode(), body, algorithm)


def signed(body, secret=SECRET):
    return {"X-Signature": sign(body, secret).hex()}


def token(key=SECRET, algorithm="HS256", **claims):
    return jwt.encode({"exp": TOMORROW, **claims}, key, algorithm)


def public_pem(key):
    return (
        key.public_key()
        .public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        .decode()
    )


def refusal(response):
    """Checks that `response` is a 401, and returns its reason."""
    detail = assert_problem(response, 401)["detail"]
    assert response.headers["WWW-Authenticate"]
    return detail


# Each method's settings, and the header with which the holder of a secret sends the body "hi".
METHODS = {
    "api_key": ({"keys": [SECRET]}, lambda secret: {"X-Api-Key": secret}),
    "basic": ({"username": "ann", "password": SECRET}, lambda secret: basic(f"ann:{secret}")),
    "hmac": ({"secret": SECRET}, lambda secret: signed(b"hi", secret)),
    "jwt": ({"secret": SECRET}, lambda secret: bearer(token(secret))),
}


@pytest.fixture(params=METHODS)
def method(request):
    """The settings that guard a route, a right credential and a wrong one."""
    fields, headers = METHODS[request.param]
    (right,), (wrong,) = headers(SECRET).items(), headers(WRONG).items()
    return {AUTH: {request.param: fields}}, right, wrong


@pytest.mark.usefixtures("http_version")
def test_only_the_right_credential_reaches_a_processor_or_an_output(eddy, upstream, method):
    settings, right, wrong = method
    logged = {"pipeline.processors": [{"log": {"message": "processed"}}]}
    proxy = eddy(PROXY, settings | logged)
    for headers in ([], [wrong], [(right[0], "")], [(right[0], right[1][:-4])]):
        refusal(proxy.post("hi", headers=headers))
    assert proxy.post("hi", headers=[(right[0].lower(), right[1])]).text == "up:hi"
    assert upstream.bodies == ["hi"]
    proxy.await_log_line("processed")
    assert proxy.log.count("processed") == 1


@pytest.mark.usefixtures("http_version")
def test_a_repeated_credential_is_refused_in_any_order(eddy, method):
    settings, right, wrong = method
    proxy = eddy(ECHO, settings)
    for headers in ([right, wrong], [wrong, right], [right, (right[0].upper(), right[1])]):
        assert "repeated" in refusal(proxy.post("hi", headers=headers))


def test_each_request_on_a_connection_is_checked(eddy, method):
    settings, right, wrong = method
    caller = eddy(ECHO, settings).connect()
    sent = ([right], [], [wrong], [right])
    assert [caller.post("hi", headers=headers).status for headers in sent] == [200, 401, 401, 200]


@pytest.mark.usefixtures("http_version")
def test_shards_agree(eddy, method):
    settings, right, wrong = method
    proxy = eddy(ECHO, settings, threads=4)
    statuses = in_parallel(18, lambda n: proxy.post("hi", headers=[(right, wrong)[n % 2]]).status)
    assert statuses == [200, 401] * 9


@pytest.mark.parametrize("expect", [[], [("Expect", "100-continue")]], ids=["plain", "expect"])
def test_a_caller_without_credentials_is_refused_before_its_body(eddy, method, expect):
    head = request_bytes(headers=[("Content-Length", "1000000"), *expect])
    assert "missing" in refusal(eddy(ECHO, method[0]).connect().send(head).response())


@pytest.mark.usefixtures("http_version")
def test_no_credential_shows_in_a_log_a_refusal_or_the_metadata(eddy, method):
    settings, right, wrong = method
    logging = {"logger.level": "TRACE", "logger.access_log": True}
    proxy = eddy(mapped("root = @"), settings | logging)
    keys, refused = proxy.post("hi", headers=[right]), proxy.post("hi", headers=[wrong])
    assert keys.json()["http_server_verb"] == "POST"
    proxy.await_log_line(refused.headers["X-Request-Id"])
    seen = keys.text + repr(refused) + proxy.log
    assert [text for text in (SECRET, right[1], wrong[1]) if text in seen] == []


@pytest.mark.usefixtures("http_version")
def test_routes_on_one_port_have_their_own_policies(eddy):
    config = """
        input:
          broker:
            inputs:
              - http_server: {path: /, allowed_verbs: ["*"]}
              - http_server:
                  path: /private
                  auth: {api_key: {keys: ["${KEY}"]}}
              - http_server:
                  path: /admin
                  auth: {basic: {username: ann, password: "${PASSWORD}"}}
        output:
          sync_response: {}
    """
    proxy = eddy(config, KEY=SECRET, PASSWORD=OTHER_SECRET)

    def statuses(headers):
        return [proxy.post("", path, headers).status for path in ("/public", "/private", "/admin")]

    assert statuses({}) == [200, 401, 401]
    assert statuses(bearer(SECRET)) == [200, 200, 401]
    assert statuses(basic(f"ann:{OTHER_SECRET}")) == [200, 401, 200]
    for spelling in ("//private", "/%70rivate", "/private?a=b"):
        refusal(proxy.post(target=spelling))
    assert_problem(proxy.post(target="/public/../private"), 400, 401)
    assert_problem(proxy.get("/private"), 405)


@pytest.mark.usefixtures("http_version")
def test_an_api_key_comes_in_its_header_or_as_a_bearer_token(eddy):
    fields = {"header": "X-Badge", "keys": [SECRET, OTHER_SECRET]}
    proxy = eddy(mapped("root = @"), {AUTH: {"api_key": fields}})
    for headers in (
        {"X-Badge": SECRET},
        {"X-Badge": OTHER_SECRET},
        {"X-Badge": SECRET, **bearer("for-the-upstream")},
        bearer(SECRET),
        {"Authorization": f"bearer  {SECRET}"},
    ):
        response = proxy.post(headers=headers)
        assert response.status == 200
        assert "X-Badge" not in response.json()
    for headers in (
        {"X-Api-Key": SECRET},
        {"X-Badge": SECRET + "0"},
        {"X-Badge": WRONG, **bearer(SECRET)},
        {"Authorization": SECRET},
        [*bearer(SECRET).items(), *bearer(WRONG).items()],
        {"Authorization": "Bearer"},
    ):
        refusal(proxy.post(headers=headers))
    refusal(proxy.post(target=f"/post?X-Badge={SECRET}"))


@pytest.mark.usefixtures("http_version")
def test_authorization_can_be_the_only_header_for_a_key(eddy):
    fields = {"header": "Authorization", "keys": [SECRET, f"Token {OTHER_SECRET}"]}
    proxy = eddy(ECHO, {AUTH: {"api_key": fields}})
    assert proxy.post(headers=bearer(SECRET)).status == 200
    assert proxy.post(headers={"Authorization": f"Token {OTHER_SECRET}"}).status == 200
    refusal(proxy.post(headers={"X-Api-Key": SECRET}))


def test_a_wrong_key_is_refused_before_the_body(eddy):
    head = request_bytes(headers={"Content-Length": "1000000", "X-Api-Key": WRONG})
    proxy = eddy(ECHO, {AUTH: {"api_key": {"keys": [SECRET]}}})
    assert "wrong" in refusal(proxy.connect().send(head).response())


@pytest.mark.usefixtures("http_version")
def test_basic_takes_each_user_with_their_own_password(eddy):
    users = {"ann": SECRET, "zoë": f"a:{OTHER_SECRET}"}
    proxy = eddy(ECHO, {AUTH: {"basic": {"users": users, "realm": "Back office"}}})
    for name, password in users.items():
        assert proxy.post(headers=basic(f"{name}:{password}")).status == 200
    logins = (f"zoë:{SECRET}", f"bob:{SECRET}", "ann:", "ann", ":")
    assert len({refusal(proxy.post(headers=basic(login))) for login in logins}) == 1
    refusal(proxy.post(headers={"Authorization": "Basic !!!"}))
    assert proxy.post().headers["WWW-Authenticate"] == 'Basic realm="Back office", charset="UTF-8"'


@pytest.mark.usefixtures("http_version")
def test_hmac_checks_what_github_sends(eddy):
    fields = {"secret": SECRET, "header": "X-Hub-Signature-256", "prefix": "sha256="}
    proxy = eddy(ECHO, {AUTH: {"hmac": fields}})
    body = '{"zen": "Caffè"}\n'.encode()
    digest = sign(body).hex()

    def post(sent, signature):
        return proxy.post(sent, headers={"X-Hub-Signature-256": signature})

    assert post(body, f"sha256={digest}").body == body
    assert post(body, f"sha256={digest.upper()}").status == 200
    refusal(post(body.strip(), f"sha256={digest}"))
    for signature in (digest, f"sha512={digest}", "sha256=", f"sha256={digest}00", "sha256=zz"):
        refusal(post(body, signature))


@pytest.mark.parametrize("algorithm", ["sha1", "sha256", "sha384", "sha512"])
@pytest.mark.usefixtures("http_version")
def test_hmac_has_a_choice_of_algorithm_and_encoding(eddy, algorithm):
    fields = {"secret": SECRET, "algorithm": algorithm, "encoding": "base64"}
    proxy = eddy(ECHO, {AUTH: {"hmac": fields}})
    digest = sign(b"hi", algorithm=algorithm)
    assert proxy.post("hi", headers={"X-Signature": base64.b64encode(digest).decode()}).text == "hi"
    refusal(proxy.post("hi", headers={"X-Signature": digest.hex()}))


@pytest.mark.usefixtures("http_version")
def test_hmac_covers_the_bytes_as_they_were_sent(eddy):
    proxy = eddy(mapped("root = this.a"), {AUTH: {"hmac": {"secret": SECRET}}})
    plain = b'{"a": 1}'
    packed, encoding = gzip.compress(plain), {"Content-Encoding": "gzip"}
    assert proxy.post(packed, headers=encoding | signed(packed)).text == "1"
    refusal(proxy.post(packed, headers=encoding | signed(plain)))


@pytest.mark.parametrize("size", [0, 10, 1_000_000])
@pytest.mark.parametrize("chunked", [False, True], ids=["length", "chunked"])
@pytest.mark.usefixtures("http_version")
def test_no_part_of_a_body_goes_on_before_its_signature_is_checked(eddy, upstream, size, chunked):
    proxy = eddy(PROXY, {AUTH: {"hmac": {"secret": SECRET}}})
    body = secrets.token_bytes(size)
    wire, framing = body, {}
    if chunked:
        wire = (b"%x\r\n%b\r\n" % (size, body) if body else b"") + b"0\r\n\r\n"
        framing = {"Transfer-Encoding": "chunked"}
    refusal(proxy.post(wire, headers=framing | signed(body + b"!")))
    assert proxy.post(wire, headers=framing | signed(body)).status == 200
    assert upstream.only_request.body == body


@pytest.mark.usefixtures("http_version")
def test_a_signed_body_is_bounded_by_the_limit_on_buffering(eddy, upstream):
    proxy = eddy(PROXY, {AUTH: {"hmac": {"secret": SECRET}}, "limits.max_body_bytes": 100_000})
    body = bytes(200_000)
    assert_problem(proxy.post(body, headers=signed(body)), 413)
    assert upstream.requests == []


@pytest.mark.parametrize(("fields", "tolerance"), [({}, 300), ({"tolerance": "1h"}, 3600)])
@pytest.mark.usefixtures("http_version")
def test_hmac_checks_what_stripe_sends(eddy, fields, tolerance):
    proxy = eddy(ECHO, {AUTH: {"hmac": {"secret": SECRET, "scheme": "stripe", **fields}}})
    now = int(time.time())

    def v1(at, secret=SECRET):
        return sign(f"{at}.hi".encode(), secret).hex()

    def post(header, body="hi"):
        return proxy.post(body, headers={"Stripe-Signature": header})

    for at in (now, now - tolerance + 60, now + tolerance - 60):
        assert post(f"t={at},v1={v1(at)},v0={v1(at, WRONG)}").text == "hi"
    assert post(f"t={now},v1={v1(now, OTHER_SECRET)},v1={v1(now)}").status == 200
    for at in (now - tolerance - 60, now + tolerance + 60, -1, 10**30, "soon"):
        assert "tolerance" in refusal(post(f"t={at},v1={v1(at)}"))
    refusal(post(f"t={now},v1={v1(now)}", body="ho"))
    for header in (
        f"t={now},v0={v1(now)}",
        f"t={now},v1={v1(1)}",
        f"t=1,t={now},v1={v1(1)}",
        f"t={now},t=1,v1={v1(1)}",
        f"v1={v1('')}",
    ):
        refusal(post(header))


def rsa_key(bits=2048):
    return rsa.generate_private_key(65537, bits)


KEYS = {
    "RSA": (rsa_key, ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"]),
    "P-256": (lambda: ec.generate_private_key(ec.SECP256R1()), ["ES256"]),
    "P-384": (lambda: ec.generate_private_key(ec.SECP384R1()), ["ES384"]),
    "P-521": (lambda: ec.generate_private_key(ec.SECP521R1()), ["ES512"]),
    "Ed25519": (ed25519.Ed25519PrivateKey.generate, ["EdDSA"]),
    "Ed448": (ed448.Ed448PrivateKey.generate, ["EdDSA"]),
}


def handmade(header, claims, secret=SECRET):
    """An HS256 signature on what PyJWT would decline to sign."""

    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    content = b".".join(encode(json.dumps(part).encode()) for part in (header, claims))
    return (content + b"." + encode(sign(content, secret))).decode()


@pytest.mark.parametrize(("generate", "algorithms"), KEYS.values(), ids=KEYS)
@pytest.mark.usefixtures("http_version")
def test_a_public_key_takes_its_own_algorithms_and_no_others(eddy, generate, algorithms):
    key, other = generate(), generate()
    proxy = eddy(ECHO, {AUTH: {"jwt": {"public_key": public_pem(key)}}})
    for algorithm in algorithms:
        assert proxy.post(headers=bearer(token(key, algorithm))).status == 200
        assert "signature" in refusal(proxy.post(headers=bearer(token(other, algorithm))))
        refusal(proxy.post(headers=bearer(token(key, algorithm).rpartition(".")[0] + ".")))
    for unsuited in (token(None, "none"), handmade({"alg": "HS256"}, {}, public_pem(key))):
        assert "algorithm" in refusal(proxy.post(headers=bearer(unsuited)))


def certificate_pem(key, issuer):
    name, now = x509.Name.from_rfc4514_string("CN=issuer"), datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now.replace(tzinfo=None), datetime(now.year + 1, 1, 1)
    ).sign(issuer, hashes.SHA256())
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


def test_every_key_in_a_file_verifies_except_that_of_an_authority(eddy):
    old, new, own, leaf, root, stranger = (rsa_key() for _ in range(6))
    curve = ed25519.Ed25519PrivateKey.generate()
    blocks = [public_pem(old), certificate_pem(own, own), public_pem(new), public_pem(curve)]
    blocks += [certificate_pem(leaf, root), certificate_pem(root, root)]
    (eddy.folder / "issuer.pem").write_text("# next\n".join(blocks))
    proxy = eddy(ECHO, {AUTH: {"jwt": {"public_key_file": "issuer.pem"}}})
    for key in (old, new, own, leaf):
        assert proxy.post(headers=bearer(token(key, "RS256"))).status == 200
    assert proxy.post(headers=bearer(token(curve, "EdDSA"))).status == 200
    for key in (root, stranger):
        assert "signature" in refusal(proxy.post(headers=bearer(token(key, "RS256"))))


def test_a_second_key_that_is_damaged_or_weak_fails_lint(eddy):
    good = public_pem(rsa_key())
    for second, words in ((good[:100], "PEM"), (public_pem(rsa_key(1024)), "2048 bits")):
        done = eddy.lint(guarded(json.dumps({"jwt": {"public_key": good + second}})))
        assert done.returncode == 1
        assert words in done.stderr


@pytest.mark.usefixtures("http_version")
def test_a_secret_takes_well_formed_hs_tokens_only(eddy):
    proxy = eddy(ECHO, {AUTH: {"jwt": {"secret": SECRET}}})
    for good in (
        token(SECRET, "HS384"),
        token(SECRET, "HS512"),
        handmade({"alg": "HS256"}, {"exp": TOMORROW}),
    ):
        assert proxy.post(headers=bearer(good)).status == 200
    good = token(sub="ann")
    head, _, signature = good.split(".")
    # The last digit has two bits to spare, so the next one decodes to the same bytes.
    digits = string.ascii_uppercase + string.ascii_lowercase + string.digits
    for bad in (
        token(None, "none"),
        token(rsa_key(), "RS256"),
        handmade({}, {}),
        handmade({"alg": ["HS256"]}, {}),
        handmade({"alg": "HS256", "crit": ["b64"]}, {}),
        handmade({"alg": "HS256"}, []),
        ".".join([head, token(sub="bob").split(".")[1], signature]),
        good[:-1] + digits[digits.index(good[-1]) + 1],
        good + "=",
        good + ".",
        "..",
        "token",
    ):
        response = proxy.post(headers=bearer(bad))
        refusal(response)
        assert 'error="invalid_token"' in response.headers["WWW-Authenticate"]
    assert proxy.post().headers["WWW-Authenticate"] == 'Bearer realm="restricted"'


@pytest.mark.parametrize("leeway", [0, 600])
@pytest.mark.usefixtures("http_version")
def test_a_token_holds_between_nbf_and_exp(eddy, leeway):
    proxy = eddy(ECHO, {AUTH: {"jwt": {"secret": SECRET, "leeway": f"{leeway}s"}}})
    now = time.time()

    def post(**claims):
        return proxy.post(headers=bearer(token(**claims)))

    assert post(nbf=int(now + leeway), exp=now - leeway + 60).status == 200
    assert "expired" in refusal(post(exp=int(now - leeway)))
    assert "not valid yet" in refusal(post(nbf=now + leeway + 60))
    for claims in ({"exp": str(now + 60)}, {"exp": None}, {"nbf": "0"}):
        assert "not a number" in refusal(post(**claims))


@pytest.mark.usefixtures("http_version")
def test_a_token_must_expire_unless_the_route_says_otherwise(eddy):
    endless = bearer(jwt.encode({"sub": "ann"}, SECRET))
    assert "no exp" in refusal(
        eddy(ECHO, {AUTH: {"jwt": {"secret": SECRET}}}).post(headers=endless)
    )
    lenient = eddy(ECHO, {AUTH: {"jwt": {"secret": SECRET, "require_exp": False}}})
    assert lenient.post(headers=endless).status == 200
    assert "expired" in refusal(lenient.post(headers=bearer(token(exp=1))))


@pytest.mark.usefixtures("http_version")
def test_a_token_for_some_audience_is_refused_by_a_route_that_names_none(eddy):
    proxy = eddy(ECHO, {AUTH: {"jwt": {"secret": SECRET}}})

    def post(**claims):
        return proxy.post("", headers=bearer(token(**claims)))

    assert post(sub="ann").status == 200
    for audience in ("billing", ["billing"]):
        assert "auth.jwt.audience" in refusal(post(aud=audience))


@pytest.mark.usefixtures("http_version")
def test_a_token_must_name_the_issuer_and_the_audience(eddy):
    proxy = eddy(ECHO, {AUTH: {"jwt": {"secret": SECRET, "issuer": "idp", "audience": "api"}}})

    def post(**claims):
        return proxy.post(headers=bearer(token(**claims)))

    for audience in ("api", ["web", "api"]):
        assert post(iss="idp", aud=audience).status == 200
    for claims in ({}, {"iss": "idp2"}, {"iss": ["idp"]}):
        assert "issuer" in refusal(post(aud="api", **claims))
    for claims in ({}, {"aud": "api2"}, {"aud": []}, {"aud": ["web"]}):
        assert "audience" in refusal(post(iss="idp", **claims))


def guarded(auth):
    return f"input:\n  http_server:\n    auth: {auth}\noutput:\n  drop: {{}}"


@pytest.mark.parametrize(
    "auth",
    [
        "\n      api_key:\n        keys:\n          - a\n          - %s",
        "\n      basic:\n        username: ann\n        password: %s",
        "\n      basic:\n        users:\n          ann: %s",
        "\n      hmac:\n        secret: %s",
        "\n      jwt:\n        secret: %s",
        "\n      jwt:\n        public_key: %s",
        f"\n      jwt:\n        secret: {'x' * 32}\n        issuer: %s",
        f"\n      jwt:\n        secret: {'x' * 32}\n        audience: %s",
        "\n      api_key: %s",
        "%s",
    ],
    ids=lambda auth: "".join(auth.split()),
)
def test_a_blank_never_leaves_a_route_open(eddy, auth):
    for blank in ('""', "", "${EMPTY}", '"${EMPTY}"', "${UNSET}"):
        file = eddy.write(guarded(auth % blank))
        linted = eddy.command("lint", file, EMPTY="")
        assert linted.returncode == 1
        assert "http_server.auth" in linted.stderr or "UNSET" in linted.stderr
    assert eddy.run(guarded(auth % "${EMPTY}"), EMPTY="").returncode == 1


@pytest.mark.parametrize(
    ("auth", "words"),
    [
        ("{api_key: {keys: [%s]}, hmac: {secret: a}}", "exactly one"),
        ("{api_key: {keys: []}}", "must not be empty"),
        ("{api_key: {keys: %s}}", "expected a list"),
        ('{api_key: {keys: ["%s\\n"]}}', "line break"),
        ("{api_key: {keys: [%s], header: 'X Key'}}", "header's name"),
        ("{api_key: %s}", "expected a map"),
        ("%s", "expected a map"),
        ("{basic: {users: 'ann:%s'}}", "expected a map"),
        ("{basic: {username: 'a:b', password: %s}}", "colon"),
        ("{basic: {username: a, password: %s, users: {b: c}}}", "either"),
        ("{basic: {username: a}}", "either"),
        ("{hmac: {secret: %s, algorithm: md5}}", "algorithm"),
        ("{hmac: {secret: %s, tolerance: 5m}}", "another scheme"),
        ("{hmac: {secret: %s, scheme: stripe, tolerance: 0s}}", "at least"),
        ("{jwt: {secret: %s, public_key_file: a.pem}}", "exactly one"),
        ("{jwt: {secret: '-----BEGIN PUBLIC KEY----- %s'}}", "public_key"),
        ("{jwt: {public_key: %s}}", "PEM"),
    ],
)
def test_lint_explains_a_mistake_without_quoting_the_secret(eddy, auth, words):
    done = eddy.lint(guarded(auth.replace("%s", SECRET)))
    assert done.returncode == 1
    assert words in done.stderr
    assert SECRET[:12] not in done.stderr


@pytest.mark.parametrize(
    ("generate", "words"),
    [
        (lambda: rsa_key(1024), "2048 bits"),
        (lambda: ec.generate_private_key(ec.SECP256K1()), "P-256"),
        (x25519.X25519PrivateKey.generate, "expected an RSA"),
    ],
)
def test_a_key_that_is_weak_or_cannot_verify_fails_lint(eddy, generate, words):
    done = eddy.lint(guarded(json.dumps({"jwt": {"public_key": public_pem(generate())}})))
    assert done.returncode == 1
    assert words in done.stderr


def test_lint_can_pass_without_the_secrets(eddy):
    for auth in ("{api_key: {keys: ['${UNSET}']}}", "{jwt: {public_key: '${UNSET}'}}"):
        done = eddy.lint(guarded(auth), "--skip-env-var-check")
        assert (done.returncode, done.stderr) == (0, "")
