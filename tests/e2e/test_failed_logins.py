"""Wrong credentials are logged, and limited where they could be guessed."""

import base64
import hmac
import secrets
from http.client import HTTPConnection

import jwt
import pytest

from harness import assert_problem
from pipelines import ECHO

pytestmark = pytest.mark.usefixtures("http_version")

AUTH = "input.http_server.auth"
USERS = {AUTH: {"basic": {"users": {"ann": "tulip", "bob": "daisy"}}}}
# Each method's settings for a secret, and the headers with which its holder sends an empty body.
METHODS = {
    "api_key": (lambda key: {"keys": [key]}, lambda key: {"X-Api-Key": key}),
    "hmac": (
        lambda key: {"secret": key},
        lambda key: {"X-Signature": hmac.digest(key.encode(), b"", "sha256").hex()},
    ),
    "jwt": (
        lambda key: {"secret": key},
        lambda key: {"Authorization": "Bearer " + jwt.encode({"exp": 2**40}, key)},
    ),
}


def basic(login):
    return {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()}


def statuses(proxy, attempts):
    return [proxy.post(headers=headers).status for headers in attempts]


def assert_hidden_by_the_limit(proxy, right, wrong):
    """The allowance comes back with time, so it may have to be used up again."""
    for _ in range(3):
        proxy.post(headers=wrong)
        if (response := proxy.post(headers=right)).status != 200:
            break
    assert_problem(response, 429)
    assert 1 <= int(response.headers["Retry-After"]) <= 6


def test_guessing_a_password_delays_only_that_user_at_that_address(eddy):
    proxy = eddy(ECHO, USERS)
    seen = statuses(proxy, (basic(f"ann:guess{n}") for n in range(30)))
    assert seen[:10] == [401] * 10
    assert seen.count(429) >= 15
    assert_hidden_by_the_limit(proxy, basic("ann:tulip"), basic("ann:guess"))
    assert proxy.post(headers=basic("bob:daisy")).status == 200

    elsewhere = HTTPConnection("127.0.0.1", proxy.port, source_address=("127.0.0.2", 0))
    elsewhere.request("POST", "/post", "", basic("ann:tulip"))
    assert elsewhere.getresponse().status == 200
    elsewhere.close()

    logged = proxy.await_log("authentication failed")
    assert (logged["level"], logged["user"], logged["remote_ip"]) == ("warning", "ann", "127.0.0.1")
    assert "guess" not in proxy.log
    assert proxy.log.count("authentication failed") < 20


def test_made_up_names_lock_nobody_out_and_reveal_no_real_one(eddy):
    proxy = eddy(ECHO, USERS)
    assert 429 in statuses(proxy, (basic(f"stranger{n}:x") for n in range(20)))
    assert 429 in statuses(proxy, [basic("ann:x")] * 3)
    assert proxy.post(headers=basic("ann:tulip")).status == 200
    assert "stranger" not in proxy.log


def test_a_request_without_credentials_is_no_failure(eddy):
    """A browser sends one before it asks for the password."""
    proxy = eddy(ECHO, USERS)
    assert statuses(proxy, [{}] * 20) == [401] * 20
    assert "authentication failed" not in proxy.log


@pytest.mark.parametrize("method", METHODS)
def test_guessing_a_short_secret_is_limited(eddy, method):
    fields, headers = METHODS[method]
    proxy = eddy(ECHO, {AUTH: {method: fields("sesame")}})
    assert proxy.post(headers=headers("sesame")).status == 200
    assert statuses(proxy, (headers(f"guess{n}") for n in range(10))) == [401] * 10
    assert_hidden_by_the_limit(proxy, headers("sesame"), headers("guess"))


@pytest.mark.parametrize("method", METHODS)
def test_the_holder_of_a_long_secret_is_never_locked_out(eddy, method):
    fields, headers = METHODS[method]
    secret = secrets.token_hex(16)
    proxy = eddy(ECHO, {AUTH: {method: fields(secret)}})
    assert statuses(proxy, (headers(f"guess{n}") for n in range(30))) == [401] * 30
    assert proxy.post(headers=headers(secret)).status == 200
    proxy.await_log("authentication failed")
    assert proxy.log.count("authentication failed") < 20
