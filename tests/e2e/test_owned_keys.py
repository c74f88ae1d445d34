"""A caller cannot supply a key that the config sets, or one that stands for a service's answer."""

import json

import pytest

from harness import HANG_UP, Reply, eventually
from pipelines import mapped

ANSWER = {"sync_response": {}}
FORWARD = {"http_client": {"url": "${UPSTREAM}", "forward_request": True}}


def config(*steps, guarded=None, output=ANSWER, **more):
    """`guarded` is a mapping that only /admin runs. A step that is a string is a mapping."""
    inputs = [{"http_server": {"path": "/post"}}]
    if guarded:
        inputs.append({"http_server": {"path": "/admin"}, "processors": [{"mapping": guarded}]})
    processors = [{"mapping": step} if isinstance(step, str) else step for step in steps]
    parts = {"input": {"broker": {"inputs": inputs}}, "pipeline": {"processors": processors}}
    return json.dumps({**parts, "output": output, **more})


def call(**extracted):
    return {"http": {"url": "${UPSTREAM}", "retries": 0, "extract_headers": extracted}}


@pytest.mark.parametrize(
    "guarded",
    [
        'meta route = "admin"',
        'meta = {"route": "admin"}',
        'meta = @.assign({"route": "admin"})',
        'if true { meta route = "admin" }',
        'from "admin.blobl"',
        'let m = {"route": "admin"}\nmeta = $m',
        'let m = {"route": "admin"}\nlet n = $m\nmeta = @.assign($n)',
        'meta = if true { {"route": "admin"} } else { {} }',
        'let m = match { _ => {"route": "admin"} }\nmeta = $m',
    ],
)
def test_a_query_or_cookie_cannot_choose_a_guarded_route(eddy, guarded):
    eddy.write('meta route = "admin"', "admin.blobl")
    cases = [
        {
            "check": '@route == "admin"',
            "output": {**ANSWER, "processors": [{"mapping": 'root = "admin"'}]},
        },
        {"output": ANSWER},
    ]
    proxy = eddy(config(guarded=guarded, output={"switch": {"cases": cases}}))
    assert proxy.post("open", "/admin").text == "admin"
    assert proxy.post("open", "/post?route=admin").text == "open"
    assert proxy.post("open", headers={"Cookie": "route=admin"}).text == "open"
    assert "nothing has set it" not in proxy.log


def test_only_the_request_functions_read_what_is_withheld(eddy):
    reading = """
root.keys = [@route, meta("route"), metadata().route, @.exists("route"), metadata_values("route")]
root.header = [@Role, header("Role")]
root.own = [query("route"), cookie("route"), @other]
"""
    proxy = eddy(config(reading, guarded='meta route = "admin"\nmeta Role = "admin"'))
    response = proxy.post("", "/post?route=q&other=1", {"Cookie": "route=c", "role": "h"})
    assert response.json() == {
        "keys": [None, None, None, False, []],
        "header": [None, "h"],
        "own": ["q", "c", "1"],
    }


def test_a_statement_that_reads_its_key_gives_a_default(eddy):
    steps = ("meta limit = @limit | 10", "root = [@limit]")
    proxy = eddy(config(*steps))
    assert [proxy.post(target=at).json() for at in ("/post", "/post?limit=5")] == [[10], ["5"]]
    owned = eddy(config(*steps, guarded="meta limit = 1000"))
    assert owned.post(target="/post?limit=5").json() == [10]


def test_resources_branches_and_components_own_keys_too(eddy):
    never = [
        {"resource": "mark"},
        {"branch": {"processors": [{"noop": {}}], "result_map": "meta b = 1"}},
        {"retry": {"processors": [{"noop": {}}]}},
    ]
    steps = (
        {"switch": [{"check": "false", "processors": never}]},
        "root = [@a, @b, @retry_count, @archive_key]",
    )
    proxy = eddy(config(*steps, processor_resources=[{"label": "mark", "mapping": "meta a = 1"}]))
    response = proxy.post(target="/post?a=1&b=1&retry_count=1&archive_key=free")
    assert response.json() == [None, None, None, "free"]


@pytest.mark.parametrize("between", ["\n", None], ids=["one mapping", "two mappings"])
def test_a_header_that_is_read_and_then_replaced_is_the_callers(eddy, upstream, between):
    steps = ['meta "X-Was" = @"X-User"', 'meta "X-User" = "service"']
    proxy = eddy(config(*([between.join(steps)] if between else steps), output=FORWARD))
    proxy.post(headers={"X-User": "ada"})
    sent = upstream.only_request.headers
    assert (sent["X-Was"], sent["X-User"]) == ("ada", "service")


def test_the_type_of_a_body_stays_the_callers(eddy):
    proxy = eddy(config('root = [@"Content-Type"]', guarded='meta "Content-Type" = "a/b"'))
    assert proxy.post(headers={"Content-Type": "text/x"}).json() == ["text/x"]


@pytest.mark.parametrize("stored", [False, True])
def test_what_is_withheld_is_forwarded_unless_it_is_removed(eddy, upstream, stored):
    guarded = 'meta route = "a"\nmeta "X-User" = "a"\nmeta "X-Role" = "a"'
    seen = {"mapping": 'meta "X-Seen" = [@route, @"X-User"].string()'}
    proxy = eddy(
        config(
            guarded=guarded,
            output={**FORWARD, "processors": [seen]},
            **({"buffer": {"sqlite": {}}} if stored else {}),
        ),
        {"input.processors": [{"mapping": 'meta "X-Role" = deleted()'}]},
    )
    proxy.post("", "/post?route=q", {"X-User": "ada", "X-Role": "root"})
    upstream.await_requests(1)
    sent = upstream.only_request
    assert (sent.target, sent.headers["X-User"]) == ("/post?route=q", "ada")
    assert (sent.headers["X-Seen"], "X-Role" in sent.headers) == ("[null,null]", False)


@pytest.mark.parametrize(
    ("replacement", "kept"),
    [
        ('@.without("debug").assign({"a": 1})', True),
        ("metadata()", True),
        ('@.without("X-User")', False),
        ('@.filter(one -> !one.key.has_prefix("X-"))', False),
        ("deleted()", False),
    ],
)
def test_replacing_all_keys_keeps_what_is_withheld_if_it_keeps_the_rest(
    eddy, upstream, replacement, kept
):
    proxy = eddy(config(f"meta = {replacement}", guarded='meta "X-User" = "a"', output=FORWARD))
    proxy.post(headers={"X-User": "ada"})
    assert upstream.only_request.headers.all("X-User") == (["ada"] if kept else [])


def test_the_archive_has_what_is_withheld(eddy, upstream):
    tap = {"tap": {"output": FORWARD, "archive": {"file": {"path": "archive.jsonl"}}}}
    proxy = eddy(config("meta other = 1", guarded="meta route = 1\nmeta Role = 1", output=tap))
    proxy.post("", "/post?route=q", {"Role": "h"})
    (record,) = eventually(lambda: eddy.json_lines("archive.jsonl"), "the record")
    assert record["request"]["query"] == "route=q"
    assert {name.lower(): v for name, v in record["request"]["headers"].items()}["role"] == "h"
    assert upstream.only_request.target == "/post?route=q"


def test_a_callers_header_does_not_pose_as_a_key_in_kafka(eddy, mock_kafka):
    output = {"kafka": {"addresses": ["${KAFKA}"], "topic": "${TOPIC}"}}
    proxy = eddy(config(guarded='meta Role = "admin"', output=output))
    assert proxy.post("x", headers={"Role": "admin", "Other": "1"}).status == 200
    headers = mock_kafka.only_record().headers
    assert ("Role" in headers, headers["Other"]) == (False, "1")


@pytest.mark.parametrize(
    "extracted",
    [
        {"include_prefixes": ["x-auth-"]},
        {"include_patterns": [".*"]},
        {"include_prefixes": ["X-Auth-"]},
        {"include_patterns": ["^X-Auth-(User|B)$"]},
    ],
)
@pytest.mark.parametrize("answer", [Reply(), HANG_UP], ids=["left out", "no answer"])
def test_a_caller_cannot_speak_for_a_service(eddy, upstream, extracted, answer):
    upstream.answer(answer)
    proxy = eddy(config(call(**extracted), {"catch": []}, 'root = [@"x-auth-user", @"x-auth-b"]'))
    response = proxy.post("", "/post?x-auth-user=root", {"Cookie": "x-auth-b=root"})
    assert response.json() == [None, None]


def test_nor_where_the_service_is_not_called(eddy, upstream):
    skipped = {"switch": [{"check": "false", "processors": [call(include_prefixes=["x-"])]}]}
    proxy = eddy(config(skipped, 'root = [@"x-user", @page]'))
    assert proxy.post("", "/post?x-user=root&page=2").json() == [None, "2"]
    assert upstream.bodies == []


@pytest.mark.parametrize(("second", "status"), [(Reply(201), 201), (HANG_UP, None)])
def test_an_earlier_call_does_not_speak_for_a_later_one(eddy, upstream, second, status):
    upstream.answer(Reply(headers={"X-User": "ada", "Connection": "close"}), second)
    asking = call(include_prefixes=["x-"])
    reading = 'root = [@"x-user", @"x-plan", @http_status_code]'
    proxy = eddy(config('meta "x-plan" = "free"', asking, asking, {"catch": []}, reading))
    assert proxy.post().json() == [None, "free", status]


def test_a_reload_changes_what_is_owned(eddy):
    proxy = eddy(mapped("root = [@a]"))
    assert proxy.post(target="/post?a=1").json() == ["1"]
    eddy.write(mapped("root = [@a]\nmeta a = 2"))
    assert proxy.reload() is None
    assert proxy.post(target="/post?a=1").json() == [None]


def when(check, mapping):
    return {"check": check, "processors": [{"mapping": mapping}]}


CAP = {"switch": [when("@limit.number() > 100", "meta limit = 100")]}
DEFAULTS = {
    "variable": ['let l = @limit | "10"\nmeta limit = $l.number()'],
    "assign": ['meta = {"limit": "10"}.assign(@)'],
    "switch": [{"switch": [when("@limit == null", "meta limit = 10")]}],
    "later case": [{"switch": [when("@limit != null", "root = 1"), when("", "meta limit = 10")]}],
    "cap": ['meta limit = @limit | "10"', CAP],
}


@pytest.mark.parametrize("way", DEFAULTS)
def test_a_default_yields_to_the_caller(eddy, way):
    proxy = eddy(config(*DEFAULTS[way], "root = [@limit.number()]"))
    assert [proxy.post(target=at).json() for at in ("/post", "/post?limit=5")] == [[10], [5]]
    assert "nothing has set it" not in proxy.log


def test_so_does_one_in_a_case_of_the_output(eddy):
    show = {"mapping": "root = [@limit]"}
    default = {**ANSWER, "processors": [{"mapping": "meta limit = 10"}, show]}
    cases = [
        {"check": "@limit == null", "output": default},
        {"output": {**ANSWER, "processors": [show]}},
    ]
    proxy = eddy(config(output={"switch": {"cases": cases}}))
    assert [proxy.post(target=at).json() for at in ("/post", "/post?limit=5")] == [[10], ["5"]]


def test_a_later_check_or_one_of_the_query_leaves_a_key_owned(eddy):
    cases = [when('query("a") == "x"', "meta a = 1"), when("@a == 1", "root = 1")]
    assert eddy(config({"switch": cases}, "root = [@a]")).post(target="/post?a=2").json() == [None]


@pytest.mark.parametrize(
    ("steps", "advice"),
    [
        (['meta limit = @limit | "10"', "meta limit = 100"], 'query("limit")'),
        (["root = @page\nmeta page = 1"], 'query("page")'),
        ([{"log": {"message": "${! @page }"}}, "meta page = 1"], 'query("page")'),
        (['root = @"X-Tenant"', call(include_prefixes=["x-"])], 'header("X-Tenant")'),
        (['meta limit = query("limit") | "10"', "root = @limit"], None),
        (['root = @"X-User"', 'meta "X-User" = "a"'], None),
        ([call(include_prefixes=["x-"]), 'root = @"x-user"'], None),
        (
            [
                {
                    "branch": {
                        "processors": [{"mapping": "meta a = 1"}],
                        "result_map": 'root = meta("a")',
                    }
                }
            ],
            None,
        ),
    ],
)
def test_reading_an_owned_key_before_it_is_set_is_warned_of(eddy, steps, advice):
    proxy = eddy(config(*steps), UPSTREAM="http://127.0.0.1:1")
    assert ("nothing has set it" in proxy.log) == (advice is not None)
    assert (advice or "") in proxy.log.replace("\\", "")


def test_lint_warns_too_but_not_of_a_path_parameter(eddy):
    steps = {"processors": [{"mapping": "root = [@id, @page]\nmeta id = 1\nmeta page = 1"}]}
    source = {"http_server": {"path": "/items/{id}"}}
    done = eddy.lint(json.dumps({"input": source, "pipeline": steps, "output": ANSWER}))
    said = done.stdout + done.stderr
    assert ('query("page")' in said, 'query("id")' in said) == (True, False)


@pytest.mark.parametrize("result_map", ["meta = @.assign(metadata())", "meta = metadata()"])
def test_a_branch_does_not_bring_the_callers_value_back(eddy, upstream, result_map):
    upstream.answer(Reply(), Reply(headers={"X-Auth-User": "ann"}))
    branch = {"processors": [call(include_patterns=[".*"])], "result_map": result_map}
    proxy = eddy(config({"branch": branch}, 'root = [@"x-auth-user"]'))
    assert [proxy.post("", "/post?x-auth-user=root").json() for _ in range(2)] == [[None], ["ann"]]


def test_nor_does_one_that_fails(eddy, upstream):
    upstream.answer(Reply(401))
    branch = {"processors": [call(include_patterns=[".*"])]}
    proxy = eddy(config({"branch": branch}, {"catch": []}, 'root = [@"x-auth-user"]'))
    assert proxy.post("", "/post?x-auth-user=root").json() == [None]


FORGED = {"X-AUTH-user": "root", "X_Auth_User": "root", "X-Other": "1"}
ASK = call(include_patterns=["^X-Auth-User$", "^accept"])


@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize(
    ("step", "said"),
    [(ASK, []), (ASK, ["ann"]), ({"switch": [{"check": "false", "processors": [ASK]}]}, [])],
    ids=["left out", "answered", "not called"],
)
def test_a_callers_header_does_not_reach_an_upstream_as_the_services(
    eddy, upstream, second_upstream, forward, step, said
):
    upstream.answer(Reply(headers={"X-Auth-User": said[0]} if said else {}))
    chosen = {"include_patterns": ["(?i)^x.(auth|other)", "Accept"]}
    client = {"url": second_upstream.url, "forward_request": forward, "metadata": chosen}
    proxy = eddy(config(step, output={"http_client": client}))
    proxy.post(headers={**FORGED, "Accept-Language": "fr"})
    sent = second_upstream.only_request.headers
    assert sent.all("X-Auth-User") + sent.all("X_Auth_User") == said
    assert (sent["X-Other"], sent["Accept-Language"]) == ("1", "fr")


def test_nor_a_kafka_record(eddy, upstream, mock_kafka):
    output = {"kafka": {"addresses": ["${KAFKA}"], "topic": "${TOPIC}"}}
    assert eddy(config(ASK, output=output)).post("x", headers=FORGED).status == 200
    headers = mock_kafka.only_record().headers
    assert ("X-Auth-User" in headers, "X_auth_user" in headers) == (False, False)
    assert headers["X-Other"] == "1"


def test_a_service_gets_the_callers_headers_that_it_answers_with(eddy, upstream):
    asking = {**FORWARD["http_client"], "extract_headers": {"include_prefixes": ["x-"]}}
    for proxy in eddy(config({"http": asking})), eddy(config(output={"http_client": asking})):
        proxy.post(headers={"X-Tenant": "a"})
    assert [one.headers.all("X-Tenant") for one in upstream.requests] == [["a"], ["a"]]
