"""What a pipeline learns of a request, and from which source."""

import pytest

from harness import Reply
from pipelines import ECHO, mapped

WITH_ID = {"input.http_server.path": "/u/{id}"}


@pytest.mark.usefixtures("http_version")
def test_metadata_is_bentos(eddy):
    headers = [
        ("User-Agent", "tester"),
        ("x-lower-case", "first"),
        ("X-Lower-Case", "second"),
        ("x_under", "kept"),
        ("X-Empty", ""),
    ]
    target = "/u/a%20b?Mixed=x+y%21&twice=1&twice=2&flag&semi=a;b&bad=%zz"
    assert eddy(mapped("root = @"), WITH_ID).post("body", target, headers).json() == {
        "http_server_remote_ip": "127.0.0.1",
        "http_server_request_path": "/u/a b",
        "http_server_user_agent": "tester",
        "http_server_verb": "POST",
        "Content-Length": "4",
        "User-Agent": "tester",
        "X-Empty": "",
        "X-Lower-Case": "first",
        "X_under": "kept",
        "Mixed": "x y!",
        "twice": "1",
        "flag": "",
        "id": "a b",
    }


@pytest.mark.usefixtures("http_version")
def test_a_missing_user_agent_is_empty(eddy):
    assert eddy(mapped("root = [@http_server_user_agent]")).post().json() == [""]


@pytest.mark.usefixtures("http_version")
def test_the_last_cookie_of_a_name_counts(eddy):
    proxy = eddy(mapped('root = [@theme, cookie("theme"), cookie("lang")]'))
    response = proxy.post(headers={"Cookie": "theme=dark; lang=en; theme=light"})
    assert response.json() == ["light", "light", "en"]


@pytest.mark.usefixtures("http_version")
def test_path_beats_header_beats_query_beats_cookie(eddy):
    proxy = eddy(mapped("root = [@A, @B, @C, @D]"), {"input.http_server.path": "/{A}/x"})
    headers = {"A": "header", "B": "header", "Cookie": "A=cookie; B=cookie; C=cookie; D=cookie"}
    response = proxy.post(target="/path/x?A=query&B=query&C=query", headers=headers)
    assert response.json() == ["path", "header", "query", "cookie"]


@pytest.mark.usefixtures("http_version")
def test_each_source_is_readable_by_itself(eddy):
    proxy = eddy(
        mapped('root = [path_param("id"), header("id"), query("id"), cookie("id")]'), WITH_ID
    )
    response = proxy.post(
        target="/u/path?id=query", headers={"ID": "header", "Cookie": "id=cookie"}
    )
    assert response.json() == ["path", "header", "query", "cookie"]
    assert proxy.post(target="/u/path").json() == ["path", None, None, None]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("http_server_verb", "POST"),
        ("http_server_remote_ip", "127.0.0.1"),
        ("http_server_tls_subject", None),
        ("http_status_code", None),
        ("kafka_key", None),
    ],
)
@pytest.mark.usefixtures("http_version")
def test_no_caller_can_set_a_built_in_key(eddy, key, expected):
    headers = {key: "forged", "Cookie": f"{key}=forged"}
    response = eddy(mapped(f"root = [@{key}]")).post(target=f"/post?{key}=forged", headers=headers)
    assert response.json() == [expected]


@pytest.mark.usefixtures("http_version")
def test_credentials_are_left_out_of_all_metadata_but_can_be_read_by_name(eddy):
    mapping = """
root.all = [@, metadata()]
root.named = [@Authorization, header("X-Api-Key"), query("access_token"), cookie("session")]
"""
    headers = {
        "Authorization": "hush-1",
        "Proxy-Authorization": "hush-2",
        "X-Api-Key": "hush-3",
        "X-Client-Secret": "hush-4",
        "X-Badge": "hush-5",
        "Cookie": "session=hush-6",
        "X-Plain": "visible",
    }
    proxy = eddy(mapped(mapping), {"credential_names": ["x-badge"]})
    result = proxy.post(target="/post?access_token=hush-7", headers=headers).json()
    assert "hush" not in str(result["all"])
    assert [keys["X-Plain"] for keys in result["all"]] == ["visible", "visible"]
    assert result["named"] == ["hush-1", "hush-3", "hush-7", "hush-6"]


def test_one_request_leaves_nothing_behind_for_the_next(eddy):
    caller = eddy(mapped('root = [@q, @Extra, @seen]\nmeta seen = "yes"')).connect()
    assert caller.post(target="/post?q=1", headers={"Extra": "2"}).json() == ["1", "2", None]
    assert caller.post().json() == [None, None, None]


@pytest.mark.usefixtures("http_version")
def test_every_value_of_a_repeated_parameter_or_header_can_be_read(eddy):
    mapping = """
root.first = [@id, query("id"), @"X-Tag", header("x-tag")]
root.query = [query_values("id"), metadata_values("id"), query_values("none")]
root.header = [header_values("x-tag"), metadata_values("X-Tag"), header_values("none")]
"""
    headers = [("X-Tag", "a, b"), ("x-tag", "c"), ("Cookie", "id=9")]
    assert eddy(mapped(mapping)).post("", "/post?id=1&id=&id=%32", headers).json() == {
        "first": ["1", "1", "a, b", "a, b"],
        "query": [["1", "", "2"], ["1", "", "2"], []],
        "header": [["a, b", "c"], ["a, b", "c"], []],
    }


@pytest.mark.usefixtures("http_version")
def test_every_extracted_cookie_can_be_read_and_passed_on(eddy, upstream):
    upstream.answer(Reply(headers=[("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")]))
    cookies = {"include_prefixes": ["set-cookie"]}
    settings = {
        "pipeline.processors": [
            {"http": {"url": upstream.url, "extract_headers": cookies}},
            {"mapping": 'meta = @\nroot = [@"set-cookie", metadata_values("set-cookie")]'},
        ],
        "input.http_server.sync_response.metadata_headers": cookies,
    }
    response = eddy(ECHO, settings).post()
    assert response.json() == ["a=1", ["a=1", "b=2"]]
    assert response.headers.all("Set-Cookie") == ["a=1", "b=2"]
