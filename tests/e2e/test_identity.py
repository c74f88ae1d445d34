"""Who the caller is: fetched keys, claims, `forward`, `any`, signatures and keyed limits."""

import base64
import hmac
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from harness import Reply, assert_problem, eventually, in_parallel
from route_configs import proxied, routed, says

pytestmark = pytest.mark.usefixtures("http_version")

SECRET = "a secret of thirty-two bytes....."
WHSEC = "whsec_" + base64.b64encode(b"k" * 24).decode()


def encoded(number, size):
    return base64.urlsafe_b64encode(number.to_bytes(size, "big")).rstrip(b"=").decode()


class SigningKey:
    def __init__(self, kid, algorithm="ES256"):
        self.kid, self.algorithm = kid, algorithm
        if algorithm == "ES256":
            self.private = ec.generate_private_key(ec.SECP256R1())
            point = self.private.public_key().public_numbers()
            fields = {
                "kty": "EC",
                "crv": "P-256",
                "x": encoded(point.x, 32),
                "y": encoded(point.y, 32),
            }
        else:
            is_rsa = algorithm == "RS256"
            self.private = (
                rsa.generate_private_key(65537, 2048)
                if is_rsa
                else ed25519.Ed25519PrivateKey.generate()
            )
            writer = jwt.algorithms.get_default_algorithms()[algorithm]
            fields = json.loads(writer.to_jwk(self.private.public_key()))
        self.jwk = fields | {"kid": kid, "alg": algorithm}


class Provider:
    """An OIDC provider's two documents, on a scripted upstream."""

    def __init__(self, server, *keys):
        self.server, self.keys, self.issuer = server, [key.jwk for key in keys], server.url
        server.handler = self.respond

    def respond(self, request):
        if request.target == "/.well-known/openid-configuration":
            return Reply(
                body=json.dumps({"issuer": self.issuer, "jwks_uri": f"{self.server.url}/keys"})
            )
        return Reply(body=json.dumps({"keys": self.keys}))

    @property
    def fetches(self):
        return sum(request.target == "/keys" for request in self.server.requests)

    def bearer(self, key, **claims):
        claims = {"iss": self.server.url, "aud": "api", "exp": time.time() + 600} | claims
        token = jwt.encode(claims, key.private, key.algorithm, {"kid": key.kid})
        return {"Authorization": f"Bearer {token}"}


def discovering(**fields):
    return {"jwt": {"issuer": "${SECOND_UPSTREAM}", "audience": "api"} | fields}


def shared_secret(**claims):
    return {"Authorization": "Bearer " + jwt.encode({"exp": time.time() + 600} | claims, SECRET)}


def test_keys_are_discovered_once_for_all_shards_and_routes(eddy, second_upstream):
    keys = [SigningKey(name, name) for name in ("RS256", "ES256", "EdDSA")]
    provider = Provider(second_upstream, *keys)
    for_encryption, foreign = SigningKey("enc"), SigningKey("ES256")
    provider.keys += [for_encryption.jwk | {"use": "enc"}, {"kty": "oct", "k": "AA"}, "junk"]
    proxy = eddy(routed(*(says("in", path=f"/{n}", auth=discovering()) for n in range(2))))
    answers = in_parallel(12, lambda n: proxy.get(f"/{n % 2}", provider.bearer(keys[n % 3])).text)
    assert answers == ["in"] * 12
    for wrong in (for_encryption, foreign, *(SigningKey(f"k{n}") for n in range(5))):
        assert_problem(proxy.get("/0", provider.bearer(wrong)), 401)
    assert_problem(proxy.get("/0", provider.bearer(keys[0], iss="https://other")), 401)
    assert provider.fetches <= 2


def test_rotation_adds_and_withdraws_keys(eddy, second_upstream):
    old, new = SigningKey("old"), SigningKey("new")
    provider = Provider(second_upstream, old)
    auth = discovering(jwks_url="${SECOND_UPSTREAM}/keys", refresh_interval="100ms")
    proxy = eddy(routed(says("in", auth=auth)))
    assert proxy.get("/x", provider.bearer(old)).status == 200
    provider.keys = [new.jwk]
    eventually(lambda: proxy.get("/x", provider.bearer(old)).status == 401, "the withdrawal")
    assert proxy.get("/x", provider.bearer(new)).status == 200


def test_known_keys_outlast_an_outage_and_a_reload(eddy, second_upstream):
    key = SigningKey("one")
    provider = Provider(second_upstream, key)
    second_upstream.stop()
    proxy = eddy(routed(says("in", auth=discovering(refresh_interval="100ms"))))
    assert_problem(proxy.get("/x", provider.bearer(key)), 503)
    second_upstream.start()
    eventually(lambda: proxy.get("/x", provider.bearer(key)).status == 200, "the keys")

    second_upstream.answer(Reply(500))
    unknown = provider.bearer(SigningKey("two"))
    eventually(lambda: proxy.get("/x", unknown).status == 503, "a failed fetch")
    eddy.write(routed(says("in", auth=discovering(refresh_interval="200ms"))))
    assert proxy.reload() is None
    assert proxy.get("/x", provider.bearer(key)).status == 200


def test_a_provider_with_another_name_is_not_trusted(eddy, second_upstream):
    provider = Provider(second_upstream, key := SigningKey("one"))
    provider.issuer += "/"
    proxy = eddy(routed(says("in", auth=discovering())))
    assert_problem(proxy.get("/x", provider.bearer(key)), 503)
    assert "issuer must match" in proxy.await_log("cannot fetch the issuer's keys")["error"]


def test_only_verified_claims_reach_headers_and_mappings(eddy, upstream, http_version):
    names = {"sub": "X-User", "realm.roles": "X-Roles", "team": "X-Team"}
    seen = [{"mapping": 'root = [claim("sub"), metadata("X-Team")]'}]
    guarded = proxied(auth={"jwt": {"secret": SECRET, "claims_to_headers": names}}, processors=seen)
    proxy = eddy(routed(guarded, proxied(path="/open", processors=seen)))
    forged = {"X-User": "root", "X_Team": "root", "X.User": "root", "x-team": "root"}
    if http_version == "HTTP/1.1":
        forged["Connection"] = "X-User"
    token = shared_secret(sub="ada", realm={"roles": ["a", "b"]})
    for target in ("/in?X-Team=root", "/open"):
        proxy.post("", target, token | forged)
    inside, outside = upstream.requests
    assert (inside.headers["X-User"], inside.headers["X-Roles"]) == ("ada", "a,b")
    assert (inside.json(), outside.json()) == (["ada", None], [None, None])
    assert "root" not in repr(inside.headers) + repr(outside.headers)
    assert_problem(proxy.get("/in", shared_secret(sub="ada\n")), 401)


def asking(**fields):
    return {
        "forward": {"url": "${SECOND_UPSTREAM}/auth", "copy_headers": ["X-User", "X-Role"]} | fields
    }


def test_forward_asks_once_without_the_body_and_copies_headers(eddy, upstream, second_upstream):
    second_upstream.answer(Reply(200, "ok", {"X-User": "ada", "X-Other": "1"}))
    sent = {"Cookie": "s=1", "X-Role": "root", "X-Forwarded-Uri": "/public", "Host": "app.test"}
    assert eddy(routed(proxied(auth=asking()))).post("tea", "/a?b=1", sent).text == "up:tea"
    question = second_upstream.only_request
    assert (question.method, question.target, question.body) == ("GET", "/auth", b"")
    told = [question.headers[f"X-Forwarded-{name}"] for name in ("Method", "Host", "Uri")]
    assert (told, question.headers["Cookie"]) == (["POST", "app.test", "/a?b=1"], "s=1")
    headers = upstream.only_request.headers
    assert (headers["X-User"], "X-Role" in headers, "X-Other" in headers) == ("ada", False, False)


def test_forward_relays_a_refusal_and_fails_closed(eddy, upstream, second_upstream):
    proxy = eddy(routed(proxied(auth=asking(timeout="200ms")), says("open", path="/open")))
    second_upstream.answer(Reply(302, "sign in", {"Location": "https://idp.test/"}), Reply(500))
    refusal = proxy.get("/x")
    assert (refusal.status, refusal.text) == (302, "sign in")
    assert refusal.headers["Location"] == "https://idp.test/"
    assert_problem(proxy.get("/x"), 503)
    second_upstream.hold()
    assert_problem(proxy.get("/x"), 503)
    assert proxy.get("/open").text == "open"
    assert upstream.requests == []


def test_any_takes_the_first_method_that_accepts(eddy):
    methods = [
        {"api_key": {"keys": ["short"]}},
        {"hmac": {"secret": SECRET}},
        {"basic": {"username": "ann", "password": "pw"}},
        {"jwt": {"secret": SECRET}},
    ]
    proxy = eddy(routed(says("in", auth={"any": methods})))
    signed = {"X-Signature": hmac.new(SECRET.encode(), b"tea", "sha256").hexdigest()}
    # A token is no failed guess at the short key, however often it is sent.
    for headers in (*[shared_secret()] * 15, {"X-Api-Key": "short"}, signed):
        assert proxy.post("tea", "/x", headers).text == "in"
    assert_problem(proxy.post("coffee", "/x", signed), 401)
    refusal = proxy.get("/x")
    assert {"Basic", "Bearer"} <= {
        one.split()[0] for one in refusal.headers.all("WWW-Authenticate")
    }
    guesses = [proxy.get("/x", signed | {"X-Api-Key": f"guess{n}"}).status for n in range(12)]
    assert proxy.get("/x", {"X-Api-Key": "short"}).status == 429, guesses


def standard_headers(body, when):
    digest = hmac.digest(b"k" * 24, f"msg_1.{when}.{body}".encode(), "sha256")
    signatures = f"v1,AAAA v1a,AAAA v1,{base64.b64encode(digest).decode()}"
    return {"webhook-id": "msg_1", "webhook-timestamp": str(when), "webhook-signature": signatures}


def slack_headers(body, when):
    digest = hmac.new(WHSEC.encode(), f"v0:{when}:{body}".encode(), "sha256").hexdigest()
    return {"X-Slack-Request-Timestamp": str(when), "X-Slack-Signature": f"v0={digest}"}


@pytest.mark.parametrize(
    ("scheme", "sign"), [("standard_webhooks", standard_headers), ("slack", slack_headers)]
)
def test_signature_schemes(eddy, scheme, sign):
    proxy = eddy(routed(says("in", auth={"hmac": {"secret": WHSEC, "scheme": scheme}})))
    now = int(time.time())
    assert proxy.post("tea", "/x", sign("tea", now)).text == "in"
    assert_problem(proxy.post("coffee", "/x", sign("tea", now)), 401)
    assert_problem(proxy.post("tea", "/x", sign("tea", now - 600)), 401)


def test_a_signed_request_keeps_its_id_when_it_is_retried(eddy, upstream):
    upstream.answer(Reply(503), Reply())
    to = {"url": "${UPSTREAM}", "sign": {"secret": WHSEC}, "retries": 1, "retry_period": "1ms"}
    proxy = eddy(routed({"proxy": to}))
    for _ in range(2):
        proxy.post("tea" * 50_000, "/x", {"webhook-id": "chosen"})
    ids = [request.headers["webhook-id"] for request in upstream.requests]
    assert ids[0] == ids[1] != ids[2]
    for request, own in zip(upstream.requests, ids, strict=True):
        content = f"{own}.{request.headers['webhook-timestamp']}.{request.text}"
        digest = base64.b64encode(hmac.digest(b"k" * 24, content.encode(), "sha256")).decode()
        assert request.headers["webhook-signature"] == f"v1,{digest}"


def test_each_key_has_its_own_limit_which_outlasts_a_reload(eddy):
    limit = {"count": 2, "interval": "1h", "key": 'claim("sub")'}
    route = says("in", auth={"jwt": {"secret": SECRET}}, rate_limit=limit)
    proxy = eddy(routed(route))
    first = proxy.get("/x", shared_secret(sub="ada"))
    assert first.headers["RateLimit-Policy"] == '"default";q=2;w=3600'
    assert first.headers["RateLimit"] == '"default";r=1;t=3600'
    eddy.write(routed(says("new", path="/new"), route))
    assert proxy.reload() is None
    statuses = [proxy.get("/x", shared_secret(sub=name)).status for name in ("ada", "ada", "bob")]
    assert statuses == [200, 429, 200]
    refused = proxy.get("/x", shared_secret(sub="ada")).headers
    assert refused["RateLimit"] == f'"default";r=0;t={refused["Retry-After"]}'
    assert [proxy.get("/x", shared_secret()).status for _ in range(3)] == [200, 200, 429]


def test_cors_takes_wildcard_subdomains(eddy):
    cors = {"enabled": True, "allowed_origins": ["https://*.example.com"]}
    proxy = eddy(routed(says("in", cors=cors)))
    allowed = ["https://a.example.com", "https://a.b.example.com"]
    others = ["https://example.com", "http://a.example.com", "https://a.example.com.evil.test"]
    others += ["https://evilexample.com", "https://a.example.com:8443", "https://x/.example.com"]
    for origin in allowed + others:
        granted = proxy.get("/x", {"Origin": origin}).headers.all("Access-Control-Allow-Origin")
        assert granted == ([origin] if origin in allowed else [])
    cors["allowed_origins"] = ["https://*.com"]
    assert eddy.lint(routed(says("in", cors=cors))).returncode == 1


@pytest.mark.parametrize("order", [1, -1])
def test_any_does_not_take_a_refused_token_for_a_wrong_key(eddy, order):
    methods = [{"api_key": {"keys": ["short"]}}, {"jwt": {"secret": SECRET + "other"}}][::order]
    proxy = eddy(routed(says("in", auth={"any": methods})))
    assert "signature" in assert_problem(proxy.get("/x", shared_secret()), 401)["detail"]
    proxy.await_log_line("signature")
    assert "API key" not in proxy.log
    # A token does not hide a guess that comes with it.
    guesses = [proxy.get("/x", shared_secret() | {"X-Api-Key": f"guess{n}"}) for n in range(12)]
    assert guesses[-1].status == 429
