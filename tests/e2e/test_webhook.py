"""The webhook input: its checks, their order, and its place in a config."""

import gzip
import hashlib
import hmac
import json
from dataclasses import replace

import pytest

from api_users import FORM, HOOK, INSTANCE, TOKEN_PATH, bearer, call, new_secret
from harness import assert_problem, free_port
from pipelines import under

SCHEMA = {
    "type": "object",
    "required": ["email"],
    "properties": {"email": {"type": "string", "minLength": 3}, "kind": {"enum": ["1", 2]}},
    "additionalProperties": False,
}


def hook(**fields):
    return under("input.webhook", **fields)


@pytest.mark.usefixtures("http_version")
def test_admits_a_user_by_token_key_or_basic(eddy):
    user = new_secret(eddy)
    server = eddy(HOOK)
    token = bearer(user.token(server))
    for credentials in (token, user.key, user.basic, token | {"X-Api-Key": "a gateway's own"}):
        response = call(server, credentials)
        assert (response.status, response.text) == (200, '{"id":1}')


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.usefixtures("http_version")
def test_a_users_credentials_reach_an_upstream_only_by_name(eddy, upstream, named):
    user = new_secret(eddy)
    steps = [{"mapping": 'meta Authorization = header("Authorization")'}] if named else []
    onward = {"http_client": {"url": upstream.url, "forward_request": True}}
    server = eddy(HOOK, {"output": onward, "pipeline.processors": steps})
    assert call(server, user.basic | user.key | {"X-Trace": "1"}).status == 200
    seen = upstream.only_request.headers
    assert (seen.all("X-Trace"), seen.all("X-Api-Key")) == (["1"], [])
    assert seen.all("Authorization") == ([user.basic["Authorization"]] if named else [])


@pytest.mark.usefixtures("http_version")
def test_anyone_else_gets_401(eddy):
    user, other = new_secret(eddy), new_secret(eddy, name="other")
    server = eddy(HOOK)
    token = user.token(server)
    for credentials in (
        {},
        {"X-Api-Key": ""},
        {"X-Api-Key": user.client_id},
        {"X-Api-Key": token},
        bearer(user.client_secret),
        bearer(token[:-2]),
        bearer(token + "A"),
        {"Authorization": token},
        {"Authorization": "Basic !"},
        replace(user, client_secret=other.client_secret).basic,
        replace(user, client_secret="").basic,
    ):
        response = call(server, credentials)
        assert_problem(response, 401)
        assert response.headers["WWW-Authenticate"].startswith("Bearer")


@pytest.mark.usefixtures("http_version")
def test_checks_the_caller_then_the_instance_then_the_body(eddy):
    user = new_secret(eddy)
    server = eddy(HOOK)
    assert_problem(server.post("{", "/hooks/leads", {"syncariid": "wrong"}), 401)
    for instance in ([], [("syncariid", "ACME")], [("syncariid", "acme"), ("syncariid", "x")]):
        refused = server.post("{", "/hooks/leads", [*user.key.items(), *instance])
        assert "syncariid" in assert_problem(refused, 403)["detail"]
        assert "acme" not in refused.text
    for body in ("{", "", "a=1", "{} {}"):
        assert_problem(call(server, user.key, body), 400)
    assert server.post("{}", "/hooks/leads", user.key | {"SyncariId": "acme"}).status == 200
    assert_problem(server.get("/hooks/leads", user.key | INSTANCE), 405)


@pytest.mark.usefixtures("http_version")
def test_reads_json_as_it_is_really_sent(eddy):
    user = new_secret(eddy)
    server = eddy(HOOK, {"pipeline.processors": [{"mapping": "root = this.id"}]})
    large = json.dumps({"id": 1, "filler": "x" * 200_000})
    assert call(server, user.key, large).text == "1"
    assert call(server, user.key | FORM, '\ufeff{"id":2}\r\n').text == "2"
    zipped = gzip.compress(b'{"id":3}')
    assert call(server, user.key | {"Content-Encoding": "gzip"}, zipped).text == "3"


@pytest.mark.parametrize("form", ["yaml", "text", "file"])
@pytest.mark.usefixtures("http_version")
def test_a_body_must_match_the_schema(eddy, form):
    (eddy.folder / "lead.json").write_text(json.dumps(SCHEMA))
    field = {
        "yaml": f"schema: {json.dumps(SCHEMA)}",
        "text": f"schema: '{json.dumps(SCHEMA)}'",
        "file": "schema_path: lead.json",
    }[form]
    user = new_secret(eddy)
    server = eddy(HOOK.replace("acme}", f"acme, {field}}}"))
    assert call(server, user.key, '{"email":"a@b","kind":"1"}').status == 200
    assert "email" in assert_problem(call(server, user.key, "{}"), 400)["detail"]
    for body in ('{"email":"a"}', '{"email":"a@b","kind":1}', '{"email":"a@b","x":1}'):
        assert_problem(call(server, user.key, body), 400)


@pytest.mark.usefixtures("http_version")
def test_has_its_own_address_path_and_header(eddy):
    user, port = new_secret(eddy), free_port()
    server = eddy(HOOK, hook(address=f"127.0.0.1:{port}", path="/in", instance_header="X-Org"))
    own = server.client(port)
    token = bearer(user.token(own))
    assert own.post("1", "/in", token | {"X-Org": "acme"}).status == 200
    assert_problem(own.post("1", "/in", token | INSTANCE), 403)
    assert_problem(server.post(user.form, TOKEN_PATH, FORM), 404)


@pytest.mark.parametrize("instance_id", [None, "acme"])
@pytest.mark.usefixtures("http_version")
def test_auth_replaces_the_api_users(eddy, instance_id):
    user = new_secret(eddy)
    auth = {"hmac": {"secret": "s3", "header": "X-Hub-Signature-256", "prefix": "sha256="}}
    fields = {"auth": auth} | ({"instance_id": instance_id} if instance_id else {})
    server = eddy(HOOK.replace("{instance_id: acme}", json.dumps(fields)))

    def signed(body):
        digest = hmac.new(b"s3", body.encode(), hashlib.sha256).hexdigest()
        return {"X-Hub-Signature-256": f"sha256={digest}"}

    assert call(server, signed("{}"), "{}").status == 200
    assert server.post("{}", "/hooks/leads", signed("{}")).status == (403 if instance_id else 200)
    assert_problem(server.post("{}", "/hooks/leads", signed("[]")), 401)
    assert_problem(call(server, user.key), 401)
    assert_problem(call(server, signed("{"), "{"), 400)


@pytest.mark.usefixtures("http_version")
def test_only_admitted_callers_use_the_rate_limit(eddy):
    user = new_secret(eddy)
    limit = [{"label": "one", "local": {"count": 1, "interval": "1h"}}]
    server = eddy(HOOK, {"rate_limit_resources": limit, **hook(rate_limit="one")})
    assert_problem(call(server, {}), 401)
    assert_problem(server.post("{}", "/hooks/leads", user.key), 403)
    assert call(server, user.key).status == 200
    assert_problem(call(server, user.key), 429)


@pytest.mark.usefixtures("http_version")
def test_credentials_reach_no_log_or_archive(eddy):
    user = new_secret(eddy)
    settings = {
        "logger": {"level": "TRACE", "access_log": True},
        "pipeline.processors": [{"mapping": "root = @"}, {"log": {"message": "${! @ }"}}],
    }
    server = eddy(HOOK, settings)
    token = user.token(server)
    replies = [call(server, one).text for one in (bearer(token), user.key, user.basic)]
    assert all("Syncariid" in reply for reply in replies)
    server.terminate()
    assert server.wait() == 0
    for secret in (token, user.client_secret, user.basic["Authorization"].split()[1]):
        assert secret not in server.log + "".join(replies)


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("input: {webhook: {instance_id: a}}", "needs realtime: true"),
        ("realtime: true", "exactly one input, a webhook"),
        ("realtime: true\ninput: {http_server: {}}", "2:9: input.http_server: a realtime"),
        (
            "realtime: true\ninput: {broker: {inputs: [webhook: {instance_id: a}, stdin: {}]}}",
            "exactly one input, a webhook",
        ),
        ("realtime: true\ninput: {webhook: {}}", "instance_id: is required"),
        ("realtime: true\ninput: {webhook: {instance_id: a, auth: }}", "exactly one of"),
        ("realtime: true\ninput: {webhook: {instance_id: a, schema: {type: 5}}}", "schema"),
        ("realtime: true\nname: '{x}'\ninput: {webhook: {instance_id: a}}", "set path"),
    ],
)
def test_lint_refuses(eddy, config, complaint):
    done = eddy.lint(config)
    assert done.returncode == 1
    assert complaint in done.stderr


def test_a_webhook_with_nowhere_to_listen_is_refused_once(eddy):
    done = eddy.lint("realtime: true\nhttp: {enabled: false}\ninput: {webhook: {instance_id: a}}")
    assert (done.stderr.count("nowhere to listen"), "oauth_token" in done.stderr) == (1, False)


@pytest.mark.usefixtures("http_version")
def test_the_path_follows_the_files_name_and_nothing_is_stored(eddy):
    config = """
        realtime: true
        input: {resource: hook}
        input_resources: [{label: hook, webhook: {instance_id: acme}}]
    """
    assert eddy.lint(config).stderr == ""
    assert_problem(eddy(config).post("{}", "/hooks/pipeline"), 401)
    assert not (eddy.folder / "eddy-data").exists()
