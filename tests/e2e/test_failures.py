"""Failed processors, failed outputs and deadlines."""

import pytest

from harness import assert_problem, eventually, stays
from pipelines import ECHO, PROXY, mapped

REDACT = 'root = this.without("secret")\nroot.n = this.n.number()'
UNREDACTABLE = '{"secret":"hunter2","n":"x"}'

CAUGHT = """
    input:
      http_server:
        sync_response:
          status: ${! @status.or(200) }
    pipeline:
      processors:
        - mapping: |
            meta touched = "yes"
            root = if this.n < 0 { throw("n is negative") } else { this }
        - catch:
            - mapping: |
                meta status = 422
                root = {"why": error(), "touched": @touched, "n": this.n}
        - mapping: 'root = this.merge({"errored": errored()})'
    output:
      sync_response: {}
"""


@pytest.mark.parametrize("body", ["", "{", "not JSON", '{"n":1} extra', b'{"n":1}\0extra'])
@pytest.mark.usefixtures("http_version")
def test_a_body_that_cannot_be_parsed_gets_400_and_goes_nowhere(eddy, upstream, body):
    problem = assert_problem(eddy(mapped(REDACT, PROXY)).post(body), 400)
    assert "json" in problem["detail"].lower()
    assert upstream.requests == []


@pytest.mark.usefixtures("http_version")
def test_throw_gets_400_with_its_reason(eddy):
    proxy = eddy(mapped('root = throw("no such item: " + content().string())'))
    assert 'no such item: "7"' in assert_problem(proxy.post('"7"'), 400)["detail"]


@pytest.mark.usefixtures("http_version")
def test_the_reason_stays_valid_json_whatever_bytes_it_quotes(eddy):
    proxy = eddy(mapped("root = throw(content().string())"))
    assert "tail" in assert_problem(proxy.post(b'\xff\x00"\n\\ tail'), 400)["detail"]


@pytest.mark.usefixtures("http_version")
def test_another_processor_failure_gets_500_and_the_original_goes_nowhere(eddy, upstream):
    response = eddy(mapped(REDACT, PROXY)).post(UNREDACTABLE)
    assert_problem(response, 500)
    assert "hunter2" not in response.text
    assert upstream.requests == []


@pytest.mark.usefixtures("http_version")
def test_a_flagged_message_is_not_a_response(eddy):
    assert_problem(eddy(mapped(REDACT)).post(UNREDACTABLE), 500)


@pytest.mark.usefixtures("http_version")
def test_a_failure_before_a_captured_response_is_still_an_error(eddy):
    proxy = eddy("""
        input:
          http_server: {}
        pipeline:
          processors:
            - mapping: root = this.text + 1
            - sync_response: {}
        output:
          drop: {}
    """)
    assert_problem(proxy.post('{"text":"a"}'), 500)


@pytest.mark.usefixtures("http_version")
def test_strategy_none_passes_the_original_on_as_bento_does(eddy, upstream):
    proxy = eddy(mapped(REDACT, PROXY), {"error_handling.strategy": "none"})
    assert proxy.post(UNREDACTABLE).text == f"up:{UNREDACTABLE}"


@pytest.mark.usefixtures("http_version")
def test_catch_sees_the_error_and_the_untouched_message_and_clears_the_flag(eddy):
    response = eddy(CAUGHT).post('{"n":-1}')
    result = response.json()
    assert response.status == 422
    assert "n is negative" in result.pop("why")
    assert result == {"touched": None, "n": -1, "errored": False}


@pytest.mark.usefixtures("http_version")
def test_catch_skips_a_message_that_has_not_failed(eddy):
    response = eddy(CAUGHT).post('{"n":1}')
    assert (response.status, response.json()) == (200, {"n": 1, "errored": False})


@pytest.mark.usefixtures("http_version")
def test_later_processors_run_on_a_flagged_message(eddy):
    proxy = eddy("""
        input:
          http_server: {}
        pipeline:
          processors:
            - mapping: root = throw("stop")
            - mapping: meta was_flagged = errored()
            - catch:
                - mapping: root = [@was_flagged]
        output:
          sync_response: {}
    """)
    assert proxy.post().json() == [True]


@pytest.mark.usefixtures("http_version")
def test_reject_gets_502_and_its_text_goes_to_the_log_only(eddy):
    proxy = eddy("{input: {http_server: {}}, output: {reject: closed for stocktaking}}")
    response = proxy.post()
    problem = assert_problem(response, 502)
    assert "stocktaking" not in response.text
    assert proxy.await_log("stocktaking")["request_id"] == problem["request_id"]


@pytest.mark.usefixtures("http_version")
def test_a_file_that_cannot_be_written_fails_the_request(eddy):
    (eddy.folder / "taken").mkdir()
    proxy = eddy("""
        input:
          http_server: {}
        output:
          file:
            path: ${! content() }
    """)
    assert_problem(proxy.post("taken"), 502)
    eventually(lambda: proxy.post("free").status == 200, "another path to work")
    assert eddy.lines("free") == ["free"]


@pytest.mark.usefixtures("http_version")
def test_the_inputs_timeout_gives_504(eddy, upstream):
    upstream.hold()
    assert_problem(eddy(PROXY, {"input.http_server.timeout": "200ms"}).post("slow"), 504)
    assert upstream.bodies == ["slow"]


@pytest.mark.usefixtures("http_version")
def test_the_outputs_own_timeout_gives_504(eddy, upstream):
    upstream.hold()
    settings = {"input.http_server.timeout": "1h", "output.http_client.timeout": "200ms"}
    assert_problem(eddy(PROXY, settings).post("slow"), 504)
    assert upstream.bodies == ["slow"]


def test_an_output_without_a_timeout_of_its_own_has_the_whole_deadline(eddy, upstream):
    upstream.hold()
    caller = eddy(PROXY, {"input.http_server.timeout": "1m"}).begin("slow")
    bentos_default = 5
    assert stays(caller.is_waiting, seconds=bentos_default + 0.5)
    upstream.release()
    assert caller.response().text == "up:slow"


def test_a_late_reply_never_reaches_the_next_request(eddy, upstream):
    upstream.hold("late")
    caller = eddy(PROXY, {"input.http_server.timeout": "1s"}, threads=1).connect()
    assert_problem(caller.post("late"), 504)
    upstream.release()
    assert [caller.post(str(n)).text for n in range(5)] == [f"up:{n}" for n in range(5)]


def test_the_reply_for_a_caller_that_hung_up_reaches_no_other(eddy, upstream):
    upstream.hold()
    proxy = eddy(PROXY, threads=1)
    gone = proxy.begin("gone")
    upstream.await_requests(1)
    gone.hang_up()
    successor = proxy.begin("successor")
    upstream.await_requests(2)
    upstream.release()
    assert successor.response().text == "up:successor"


@pytest.mark.usefixtures("http_version")
def test_request_ids_differ_across_requests_shards_and_processes(eddy):
    replicas = [eddy(ECHO), eddy(ECHO)]
    responses = [replica.get("/nope") for replica in replicas for _ in range(50)]
    assert len({assert_problem(response, 404)["request_id"] for response in responses}) == 100
