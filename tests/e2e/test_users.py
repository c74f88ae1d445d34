"""`eddy users`, the token endpoint, and what is stored for them."""

import json
import re
import shutil
import stat
import time
from dataclasses import replace
from http.client import HTTPConnection

import jwt
import pytest
from oauthlib.oauth2 import BackendApplicationClient, InvalidClientError
from requests_oauthlib import OAuth2Session

from api_users import FORM, HOOK, INSTANCE, TOKEN_PATH, bearer, call, new_secret
from harness import assert_problem, chunk, eventually, in_parallel


def stored(eddy, name):
    return eddy.folder / "eddy-data/users" / name


def await_status(server, credentials, status):
    eventually(lambda: call(server, credentials).status == status, f"status {status}")
    # Each shard keeps its own view.
    assert {call(server, credentials).status for _ in range(4)} == {status}


def assert_oauth_error(response, status, code):
    assert (response.status, response.json()["error"]) == (status, code)
    assert response.headers["Content-Type"] == "application/json"
    assert response.headers["Cache-Control"] == "no-store"


def test_a_secret_is_printed_once_and_never_stored(eddy):
    printed = dict(re.findall(r"(\w+): (\w+)", eddy.command("users", "add", "crm").stdout))
    assert list(printed) == ["client_id", "client_secret"]
    listing = eddy.command("users", "list").stdout
    assert listing.splitlines()[1].split()[:2] == ["crm", printed["client_id"]]
    assert printed["client_secret"] not in listing
    for path in [eddy.folder / "eddy-data", *(eddy.folder / "eddy-data").rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
        assert path.is_dir() or printed["client_secret"] not in path.read_text()


def test_commands_refuse_with_the_reason(eddy):
    def refusal(*arguments):
        done = eddy.command("users", *arguments)
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    assert "no user crm" in refusal("revoke", "crm")
    assert "letters, digits" in refusal("add", "two words")
    assert eddy.command("users", "list", "--json").stdout == "[]\n"
    assert not (eddy.folder / "eddy-data").exists()
    new_secret(eddy)
    assert "eddy users rotate crm" in refusal("add", "crm")
    assert "no user erp" in refusal("rotate", "erp")
    for text, reason in (('{"version":2}', "version 2"), ("", "users.json"), ("[]", "no version")):
        stored(eddy, "users.json").write_text(text)
        assert reason in refusal("add", "erp")
        assert stored(eddy, "users.json").read_text() == text


def test_concurrent_commands_lose_no_user(eddy):
    added = in_parallel(8, lambda n: new_secret(eddy, name=f"user{n}"))
    listed = json.loads(eddy.command("users", "list", "--json").stdout)
    assert {one["client_id"] for one in listed} == {one.client_id for one in added}


@pytest.mark.parametrize("by_form", [True, False])
def test_a_stock_oauth_client(eddy, monkeypatch, by_form):
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
    user = new_secret(eddy)
    base = f"http://127.0.0.1:{eddy(HOOK).port}"
    with OAuth2Session(client=BackendApplicationClient(user.client_id)) as session:
        session.trust_env = False

        def fetch(secret):
            return session.fetch_token(
                base + TOKEN_PATH, client_secret=secret, include_client_id=by_form
            )

        with pytest.raises(InvalidClientError):
            fetch("wrong")
        token = fetch(user.client_secret)
        assert (token["token_type"], token["expires_in"]) == ("Bearer", 10800)
        session.headers.update(INSTANCE)
        assert session.post(f"{base}/hooks/leads", json=[1]).json() == [1]


def test_token_errors_follow_the_rfc(eddy):
    user = new_secret(eddy)
    server = eddy(HOOK)
    grant = "grant_type=client_credentials"
    for body, headers, status, code in (
        ("", user.basic, 400, "invalid_request"),
        (json.dumps({"grant_type": "client_credentials"}), user.basic, 400, "invalid_request"),
        (f"{user.form}&{grant}", {}, 400, "invalid_request"),
        (user.form, user.basic, 400, "invalid_request"),
        (f"{user.form}&x={'y' * 5000}", {}, 400, "invalid_request"),
        ("grant_type=password", user.basic, 400, "unsupported_grant_type"),
        (grant, {}, 401, "invalid_client"),
        (grant, {"Authorization": "Basic !"}, 401, "invalid_client"),
        (replace(user, client_id="nobody").form, {}, 401, "invalid_client"),
    ):
        response = server.post(body, TOKEN_PATH, FORM | headers)
        assert_oauth_error(response, status, code)
        assert ("WWW-Authenticate" in response.headers) == (status == 401)
    assert_oauth_error(server.post("", f"{TOKEN_PATH}?{user.form}"), 400, "invalid_request")
    assert_problem(server.get(TOKEN_PATH), 405)

    chunked = FORM | {"Transfer-Encoding": "chunked"}
    granted = server.post(chunk(user.form + "&scope=any\n") + chunk(""), TOKEN_PATH, chunked)
    assert granted.json()["access_token"]
    assert (granted.headers["Cache-Control"], granted.headers["Pragma"]) == ("no-store", "no-cache")


def test_a_long_form_in_chunks_is_not_read_to_its_end(eddy):
    unfinished = chunk("x" * 100_000)
    response = eddy(HOOK).post(unfinished, TOKEN_PATH, FORM | {"Transfer-Encoding": "chunked"})
    assert_problem(response, 413)


def test_a_token_ends_after_three_hours_even_once_remembered(eddy):
    user = new_secret(eddy)
    server = eddy(HOOK, threads=1)
    key = json.loads(stored(eddy, "signing-key.json").read_text())["key"]
    claims = jwt.decode(user.token(server), key, ["HS256"])
    assert claims["exp"] - claims["iat"] == 3 * 3600

    def about_to_end():
        token = bearer(jwt.encode(claims | {"exp": int(time.time()) + 1}, key))
        return call(server, token).status == 200 and token

    token = eventually(about_to_end, "a token to be used in its last second")
    await_status(server, token, 401)
    assert 'error="invalid_token"' in call(server, token).headers["WWW-Authenticate"]
    assert call(server, bearer(jwt.encode(claims, "x" * 64))).status == 401
    assert call(server, bearer(jwt.encode(claims, None, "none"))).status == 401


def test_changes_reach_a_running_server_and_end_tokens(eddy):
    server = eddy(HOOK)
    first, other = new_secret(eddy), new_secret(eddy, name="other")
    await_status(server, other.key, 200)
    first_token, other_token = bearer(first.token(server)), bearer(other.token(server))
    await_status(server, first_token, 200)

    second = new_secret(eddy, "rotate")
    assert second.client_id == first.client_id
    for credentials in (first_token, first.key, first.basic):
        await_status(server, credentials, 401)
    second_token = bearer(second.token(server))
    await_status(server, second_token, 200)

    assert eddy.command("users", "revoke", "crm").returncode == 0
    for credentials in (second_token, second.key):
        await_status(server, credentials, 401)
    assert_oauth_error(second.ask_for_token(server), 401, "invalid_client")
    await_status(server, new_secret(eddy).key, 200)
    await_status(server, second_token, 401)
    await_status(server, other_token, 200)


def test_replicas_agree_on_a_key_and_accept_each_others_tokens(eddy):
    user = new_secret(eddy)
    stored(eddy, "signing-key.json").unlink()
    config = eddy.folder / eddy.write(HOOK)
    replicas = in_parallel(2, lambda _: eddy(config))
    shutil.copytree(eddy.folder / "eddy-data/users", eddy.folder / "copy/users")
    replicas.append(eddy(config, EDDY_DATA_DIR="copy"))
    tokens = [bearer(user.token(one)) for one in replicas]
    assert {call(one, token).status for one in replicas for token in tokens} == {200}

    stored(eddy, "signing-key.json").unlink()
    await_status(replicas[0], tokens[0], 401)
    await_status(replicas[0], bearer(user.token(replicas[0])), 200)


def test_nobody_is_admitted_while_the_user_file_is_damaged(eddy):
    user = new_secret(eddy)
    server = eddy(HOOK)
    token, sound = bearer(user.token(server)), stored(eddy, "users.json").read_text()
    stored(eddy, "users.json").write_text(sound[:40])
    assert "users.json" in server.await_log("until their files can be read")["error"]
    await_status(server, token, 503)
    assert_problem(user.ask_for_token(server), 503)
    assert "users.json" in eddy.lint(HOOK).stderr
    stored(eddy, "users.json").write_text(sound)
    await_status(server, token, 200)


def test_failures_are_limited_and_lock_nobody_else_out(eddy):
    user, other = new_secret(eddy), new_secret(eddy, name="other")
    server = eddy(HOOK)
    token = bearer(user.token(server))
    for guess in (replace(user, client_secret="guess"), replace(user, client_id="nobody")):
        assert {guess.ask_for_token(server).status for _ in range(10)} == {401}
        assert 429 in {guess.ask_for_token(server).status for _ in range(10)}

    def refusal_of_the_right_secret():
        replace(user, client_secret="guess").ask_for_token(server)
        response = user.ask_for_token(server)
        return response.status != 200 and response

    refused = eventually(refusal_of_the_right_secret, "the limit to hide a right guess")
    assert_oauth_error(refused, 429, "temporarily_unavailable")
    assert 1 <= int(refused.headers["Retry-After"]) <= 6
    assert other.ask_for_token(server).status == 200
    assert call(server, token).status == 200

    assert server.await_log("authentication failed")["user"] == user.client_id
    assert "nobody" not in server.log

    elsewhere = HTTPConnection("127.0.0.1", server.port, source_address=("127.0.0.2", 0))
    elsewhere.request("POST", TOKEN_PATH, user.form, FORM)
    assert elsewhere.getresponse().status == 200
    elsewhere.close()
