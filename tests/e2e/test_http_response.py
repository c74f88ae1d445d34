"""The `http_response` output."""

import email.message
import gzip
import json
import re
from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from harness import Reply, assert_problem
from harness.forms import FORM, form
from responding import DOWNLOAD, ECHO_TEXT, lint_error, lint_warning, put, responding

TYPES = ["status_json", "json", "xml", "text", "file", "none"]
SOURCES = [
    "job_status",
    "template",
    "upstream_stream",
    "upstream_artifact",
    "last_artifact",
    "node_output",
]
NASTY = "a\"b'c\\ <x>&amp; ]]> \n\té"


def with_output(config, output):
    return json.dumps(json.loads(config) | {"output": output})


def by_query(config, contracts):
    """One pipeline for many contracts, of which `?case=` picks one."""
    cases = [
        {"check": f'query("case") == "{name}"', "output": {"http_response": contract}}
        for name, contract in contracts.items()
    ]
    return with_output(config, {"switch": {"cases": cases}})


def templated(kind, template, **fields):
    return {"type": kind, "source": "template", "template": template, **fields}


def as_data(element):
    return {child.tag: as_data(child) for child in element} if len(element) else element.text


@pytest.mark.usefixtures("http_version")
def test_the_default_is_a_status_document_with_the_request_id(eddy):
    proxy = eddy(responding({"log": {"message": "passing"}}))
    response = proxy.post("anything")
    run_id = proxy.await_log("passing")["request_id"]
    assert response.status == 200
    assert response.headers["Content-Type"] == "application/json"
    assert response.text == f'{{"status":"success","run_id":"{run_id}","pipeline_id":"orders"}}'


@pytest.mark.usefixtures("http_version")
def test_every_type_with_every_source(eddy):
    config = responding(
        {"mapping": 'root.v = "stored"'}, put(), {"label": "last", "mapping": 'root.v = "stream"'}
    )
    texts = {"xml": "<response><v>template</v></response>"}
    contracts = {
        f"{kind}-{source}": templated(kind, texts.get(kind, '{"v": "template"}'), source=source)
        for kind in TYPES
        for source in SOURCES
    }
    proxy = eddy(by_query(config, contracts))
    status = {"status": "success", "pipeline_id": "orders"}
    expected = {
        "job_status": status,
        "template": {"v": "template"},
        "upstream_stream": {"v": "stream"},
        "upstream_artifact": {"v": "stored"},
        "last_artifact": {"v": "stored"},
        "node_output": {"door": {"v": "sent"}, "last": {"v": "stream"}},
    }
    content_types = {
        "status_json": "application/json",
        "json": "application/json",
        "xml": "application/xml",
        "text": "text/plain; charset=utf-8",
        "file": "text/plain",
    }
    for case in contracts:
        kind, source = case.split("-")
        response = proxy.post('{"v": "sent"}', f"/post?case={case}")
        assert response.status == 200, case
        if kind == "none":
            assert (response.body, "Content-Type" in response.headers) == (b"", False)
            continue
        assert response.headers["Content-Type"] == content_types[kind], case
        assert ("Content-Disposition" in response.headers) == (kind == "file")
        data = as_data(ElementTree.fromstring(response.body)) if kind == "xml" else response.json()
        wanted = {"status_json": status, "file": {"v": "stored"}}.get(kind, expected[source])
        if wanted is status:
            assert re.fullmatch("[0-9a-f]{32}", data.pop("run_id"))
        assert data == wanted, case


@pytest.mark.usefixtures("http_version")
def test_an_unknown_type_or_source_warns_and_falls_back(eddy):
    config = responding(type="jsno", source="nowhere")
    warnings = lint_warning(eddy, config)
    assert 'type "jsno" falls back to status_json; did you mean "json"' in warnings
    assert 'source "nowhere" falls back to job_status' in warnings
    proxy = eddy(config)
    assert proxy.post().json()["status"] == "success"
    proxy.await_log_line("falls back to status_json")
    proxy.await_log_line("falls back to job_status")


@pytest.mark.usefixtures("http_version")
def test_a_status_over_599_warns_and_is_clamped(eddy):
    assert "clamped" in lint_warning(eddy, responding(status=700))
    proxy = eddy(responding(status=700))
    assert proxy.post().status == 599
    proxy.await_log_line("clamped")


@pytest.mark.parametrize("status", [199, 100, 0, -200, "ok", 200.5])
def test_a_status_that_cannot_end_an_exchange_is_a_config_error(eddy, status):
    assert "from 200 to 599" in lint_error(eddy, responding(status=status))


@pytest.mark.usefixtures("http_version")
def test_a_computed_status(eddy):
    proxy = eddy(responding(status="${! content() }"))
    assert [proxy.post(text).status for text in ("201", "404", "600", "9" * 30)] == [
        201,
        404,
        599,
        599,
    ]
    assert proxy.post("204").body == b""
    for text in ("101", "199", "", "soon"):
        assert_problem(proxy.post(text), 500)


@pytest.mark.usefixtures("http_version")
def test_headers_and_content_type_replace_the_defaults_and_stay_one_value(eddy):
    headers = {"X-Echo": "${! content() }", "x-content-type-options": "other"}
    response = eddy(responding(content_type="application/x-done", headers=headers)).post(
        "a\r\nB: c"
    )
    assert response.headers["Content-Type"] == "application/x-done"
    assert response.headers["X-Content-Type-Options"] == "other"
    assert "B" not in response.headers
    assert response.headers["X-Echo"].split() == ["a", "B:", "c"]


@pytest.mark.usefixtures("http_version")
def test_json_templates(eddy):
    templates = {
        "places": '{"in": "<${! this.v }>", "alone": ${! this.v }, ${! this.v }: [${! this.n }]}',
        "typed": '[${! this.digits }, ${! this.absent }, ${! content() }, "\\"${! this.n }"]',
        "blank": " \n",
        "invalid": "Hello {${! this.v }",
        "backslash": '{"a": "\\${! this.v }"}',
        "escaped": '["${{! this.v }}", ${! this.n }]',
    }
    proxy = eddy(by_query(responding(), {k: templated("json", t) for k, t in templates.items()}))
    sent = {"v": NASTY, "n": 5, "digits": "12"}
    assert {k: proxy.post(json.dumps(sent), f"/post?case={k}").json() for k in templates} == {
        "places": {"in": f"<{NASTY}>", "alone": NASTY, NASTY: [5]},
        "typed": ["12", None, sent, '"5'],
        "blank": {},
        "invalid": "Hello {" + NASTY,
        "backslash": '{"a": "\\' + NASTY + '"}',
        "escaped": ["${! this.v }", 5],
    }
    assert_problem(proxy.post("not JSON", "/post?case=places"), 400)


@pytest.mark.usefixtures("http_version")
def test_values_in_an_xml_template_stay_text(eddy):
    template = (
        "<r a=\"${! this.v }\" b='>${! this.v }'><!-- it's -->"
        "<t>${! this.v }</t><c><![CDATA[<${! this.v }>]]></c><o>${! this.o }</o></r>"
    )
    proxy = eddy(responding(**templated("xml", template)))
    root = ElementTree.fromstring(proxy.post(json.dumps({"v": NASTY, "o": {"k": "\0"}})).body)
    assert root.attrib == {"a": NASTY, "b": f">{NASTY}"}
    assert as_data(root) == {"t": NASTY, "c": f"<{NASTY}>", "o": {"k": "_x0000_"}}


@pytest.mark.parametrize("template", ["<${! this.v }/>", "<a b=${! this.v }/>", "<!--${! 1 }-->"])
def test_a_place_in_xml_that_has_no_escapes_is_a_config_error(eddy, template):
    assert "cannot be escaped" in lint_error(eddy, responding(**templated("xml", template)))


@pytest.mark.usefixtures("http_version")
def test_a_text_template_is_escaped_only_when_it_is_sent_as_a_page(eddy):
    contracts = {
        "plain": templated("text", "<p>${! content() }"),
        "page": templated("text", "<p>${! content() }", content_type="text/html"),
    }
    proxy = eddy(by_query(responding(), contracts))
    assert proxy.post("<b>", "/post?case=plain").text == "<p><b>"
    assert proxy.post("<b>", "/post?case=page").text == "<p>&lt;b&gt;"


def test_a_template_that_is_not_used_warns(eddy):
    assert "source: template" in lint_warning(eddy, responding(type="json", template="{}"))


@pytest.mark.usefixtures("http_version")
def test_the_message_as_json(eddy):
    proxy = eddy(responding(type="json", source="upstream_stream"))
    assert proxy.post('{"b": 1.10, "a": 2}').text == '{"b": 1.10, "a": 2}'
    assert proxy.post('\ufeff{"a":2}').text == '{"a":2}'
    assert proxy.post("plain words").json() == "plain words"
    assert proxy.post("").body == b""
    assert proxy.post(gzip.compress(b"[1]"), headers={"Content-Encoding": "gzip"}).text == "[1]"
    assert proxy.post(form(a="1", b="two"), headers=FORM).json() == [1, "two"]


@pytest.mark.usefixtures("http_version")
def test_the_message_as_xml(eddy):
    proxy = eddy(responding(type="xml", source="upstream_stream"))
    assert proxy.post("<a b='1'/>").text == "<a b='1'/>"
    assert ElementTree.fromstring(proxy.post("<3 & more").body).text == "<3 & more"
    root = ElementTree.fromstring(proxy.post(json.dumps({"1 a<": [NASTY, None], "": 2})).body)
    assert [child.tag for child in root] == ["_", "_1_a_"]
    assert [item.text for item in root[1]] == [NASTY, None]


@pytest.mark.usefixtures("http_version")
def test_text_keeps_its_type_unless_a_browser_would_run_it(eddy):
    proxy = eddy(responding(**ECHO_TEXT))

    def type_for(sent):
        return proxy.post("<b>", headers={"Content-Type": sent}).headers["Content-Type"]

    assert type_for("text/csv") == "text/csv"
    for sent in ("text/html", "image/svg+xml", "text/csv; a=b, text/html"):
        assert type_for(sent) == "text/plain; charset=utf-8"


STEPS = (
    {"label": "first", "mapping": "root.n = this.n + 1"},
    {"mapping": 'root = "unlabelled"'},
    {"label": "second", "mapping": 'root = "words"'},
)


@pytest.mark.usefixtures("http_version")
def test_a_producer_picks_an_earlier_output(eddy):
    contracts = {
        "stream": {"type": "json", "source": "upstream_stream", "producer": "first"},
        "no_artifact": {"type": "json", "source": "upstream_artifact", "producer": "first"},
        "nearest": {"type": "json", "source": "upstream_artifact"},
        "all": {"type": "json", "source": "node_output"},
        "one": {"type": "json", "source": "node_output", "producer": "second"},
    }
    proxy = eddy(by_query(responding(*STEPS), contracts))
    assert {case: proxy.post('{"n":1}', f"/post?case={case}").json() for case in contracts} == {
        "stream": {"n": 2},
        "no_artifact": {"n": 2},
        "nearest": "words",
        "all": {"door": {"n": 1}, "first": {"n": 2}, "second": "words"},
        "one": {"second": "words"},
    }


@pytest.mark.usefixtures("http_version")
def test_outputs_are_kept_only_when_asked_for(eddy):
    # Keeping one would bring the upload into memory, where it does not fit.
    small, upload = {"limits.max_body_bytes": "100KB"}, b"x" * 300_000
    step = {"label": "tag", "mapping": 'meta a = "b"'}
    assert eddy(responding(step), small).post(upload).status == 200
    assert_problem(
        eddy(responding(step, type="json", source="node_output"), small).post(upload), 413
    )


@pytest.mark.usefixtures("http_version")
def test_a_producer_that_did_not_run_gives_an_empty_body(eddy):
    step = {"switch": [{"check": "false", "processors": [STEPS[0]]}]}
    response = eddy(responding(step, **ECHO_TEXT, producer="first")).post("{}")
    assert (response.status, response.body) == (200, b"")


@pytest.mark.usefixtures("http_version")
def test_the_input_can_be_the_producer(eddy):
    assert eddy(responding(**ECHO_TEXT, producer="door")).post("hello").text == "hello"


@pytest.mark.usefixtures("http_version")
def test_the_input_is_returned_as_it_arrived_whatever_came_after(eddy):
    config = json.loads(responding({"mapping": 'root = "later"'}, **ECHO_TEXT, producer="door"))
    config["input"]["processors"] = [{"mapping": 'root = "sooner"'}]
    proxy = eddy(json.dumps(config))
    for upload in ("hello", "0123456789" * 30_000):
        assert proxy.post(upload).text == upload


def test_a_producer_must_be_upstream(eddy):
    assert 'did you mean "first"' in lint_error(eddy, responding(*STEPS, producer="frist"))
    branches = [{"drop": {}, "processors": [STEPS[0]]}, {"http_response": {"producer": "first"}}]
    config = with_output(responding(), {"broker": {"outputs": branches}})
    assert "not the label of a component upstream" in lint_error(eddy, config)


@pytest.mark.parametrize("contract", [DOWNLOAD, ECHO_TEXT | {"producer": "report"}])
def test_nothing_is_read_across_a_journal(eddy, contract):
    config = responding(put("report"), {"respond_to_webhook": {}}, **contract)
    assert "journal" in lint_error(eddy, config)


def test_file_mode_needs_a_publisher(eddy):
    wanted = "file mode requires a published upstream or last artifact"
    assert wanted in lint_error(eddy, responding(*STEPS, type="file"))
    assert wanted in lint_error(eddy, responding(put(), *STEPS, **DOWNLOAD, producer="first"))


@pytest.mark.usefixtures("http_version")
def test_an_artifact_that_was_not_published_this_time_is_a_500(eddy):
    sometimes = {"switch": [{"check": 'content() == "store"', "processors": [put()]}]}
    contracts = {"file": DOWNLOAD, "last": {"type": "text", "source": "last_artifact"}}
    proxy = eddy(by_query(responding(sometimes), contracts))
    for case in contracts:
        assert proxy.post("store", f"/post?case={case}").text == "store"
        assert_problem(proxy.post("pass", f"/post?case={case}"), 500)
    proxy.await_log_line("HTTP Response file mode requires a published upstream or last artifact")
    proxy.await_log_line("No last artifact is available for HTTP Response")


@pytest.mark.usefixtures("http_version")
def test_choosing_among_artifacts(eddy):
    steps = (
        {"label": "group", "try": [{"mapping": 'root = "one"'}, put("first", filename="1.txt")]},
        {"mapping": 'root = "two"'},
        put("second", filename="2.txt"),
    )
    contracts = {
        "nearest": DOWNLOAD,
        "producer": DOWNLOAD | {"producer": "first"},
        "group": DOWNLOAD | {"producer": "group"},
        "named": DOWNLOAD | {"filename": '${! query("name") }'},
        "last": {"type": "file", "source": "last_artifact"},
    }
    proxy = eddy(by_query(responding(*steps), contracts))
    answers = [proxy.post("", f"/post?case={case}&name=1.txt").text for case in contracts]
    assert answers == ["two", "one", "one", "one", "two"]
    (eddy.folder / "out/other.txt").write_text("not of this request")
    assert_problem(proxy.post("", "/post?case=named&name=other.txt"), 500)


@pytest.mark.usefixtures("http_version")
def test_the_last_artifact_may_come_from_an_earlier_branch(eddy):
    branches = [{"drop": {}, "processors": [put()]}, {"http_response": {"type": "file"}}]
    output = {"broker": {"pattern": "fan_out_sequential", "outputs": branches}}
    assert eddy(with_output(responding(), output)).post("hello").text == "hello"


@pytest.mark.usefixtures("http_version")
def test_a_download_has_its_length_and_type_for_head_too(eddy):
    steps = ({"mapping": 'root = "12345"'}, put(filename='${! query("name") }'))
    proxy = eddy(responding(*steps, **DOWNLOAD))
    types = {"a.PDF": "application/pdf", "d/a.csv": "text/csv", "a": "application/octet-stream"}
    for name, wanted in types.items():
        for method, body in (("GET", b"12345"), ("HEAD", b"")):
            response = proxy.request(method, f"/post?name={name}")
            assert (response.body, response.headers["Content-Length"]) == (body, "5")
            assert response.headers["Content-Type"] == wanted
            assert response.headers["Content-Disposition"].endswith(f'"{name.split("/")[-1]}"')


@pytest.mark.usefixtures("http_version")
def test_a_given_type_wins_over_the_extension(eddy):
    contracts = {"own": DOWNLOAD, "override": DOWNLOAD | {"content_type": "c/d"}}
    proxy = eddy(by_query(responding(put(content_type="a/b")), contracts))
    assert proxy.post("", "/post?case=own").headers["Content-Type"] == "a/b"
    assert proxy.post("", "/post?case=override").headers["Content-Type"] == "c/d"


@pytest.mark.usefixtures("http_version")
def test_a_download_name_is_safe_whatever_it_is(eddy):
    proxy = eddy(responding(put(), **DOWNLOAD, attachment_filename='${! query("as") }'))
    names = {
        "résumé 日本.pdf": "résumé 日本.pdf",
        'a"; x="b%41': 'a"; x="b%41',
        "a\r\nSet-Cookie: b": "a__Set-Cookie: b",
        "../..\\up.txt": "up.txt",
        "a\u202egpj.exe": "a_gpj.exe",
        "..": "a.txt",
        "": "a.txt",
    }
    for name, wanted in names.items():
        header = proxy.post("", f"/post?as={quote(name)}").headers["Content-Disposition"]
        assert re.fullmatch(r'attachment; filename="[ !#$&-\[\]-~]+"(; filename\*=[!-~]+)?', header)
        parsed = email.message.Message()
        parsed["Content-Disposition"] = header
        _, exact = parsed.get_params(header="Content-Disposition")[-1]
        assert email.utils.collapse_rfc2231_value(exact) == wanted


@pytest.mark.usefixtures("http_version")
def test_a_request_that_is_split_gets_one_answer(eddy):
    parts = form(a="one", b="two")
    assert eddy(responding({"split": {}})).post(parts, headers=FORM).json()["status"] == "success"
    proxy = eddy(responding({"split": {}}, put(), **DOWNLOAD))
    assert proxy.post(parts, headers=FORM).text == "two"


@pytest.mark.usefixtures("http_version")
def test_a_download_behind_a_batching_policy_reaches_a_caller_on_any_shard(eddy):
    broker = {"batching": {"count": 1}, "outputs": [{"http_response": DOWNLOAD}]}
    proxy = eddy(with_output(responding(put()), {"broker": broker}))
    for n in range(4):
        assert proxy.post(str(n) * 200_000).text == str(n) * 200_000


@pytest.mark.usefixtures("http_version")
def test_it_waits_for_the_other_outputs_and_yields_to_their_failure(eddy, upstream):
    branches = [{"http_response": {"status": 201}}, {"http_client": {"url": upstream.url}}]
    proxy = eddy(with_output(responding(), {"broker": {"outputs": branches}}))
    upstream.hold()
    caller = proxy.begin("hello")
    assert caller.is_waiting()
    upstream.release()
    assert caller.response().status == 201
    upstream.answer(Reply(500))
    assert_problem(proxy.post("hello"), 502)


@pytest.mark.usefixtures("http_version")
def test_a_failed_message_is_never_a_success(eddy):
    assert_problem(eddy(responding({"mapping": 'root = throw("no")'})).post(), 400)


def test_where_nobody_waits_the_message_is_acknowledged(eddy):
    config = json.dumps(json.loads(responding(put(), **DOWNLOAD)) | {"input": {"stdin": {}}})
    assert eddy.run(config, stdin="hello\n").returncode == 0
    assert eddy.lines("out/a.txt") == ["hello"]
