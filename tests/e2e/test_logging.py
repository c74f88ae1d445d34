"""The logger and the log processor."""

import json

import pytest

from harness import assert_problem
from pipelines import PROXY, mapped, under

pytestmark = pytest.mark.usefixtures("http_version")

LOGGED = """
    input:
      http_server: {}
    pipeline:
      processors:
        - log:
            message: order ${! this.id }
            fields_mapping: root.shop = this.shop
        - log:
            level: ERROR
            message: the end
    output:
      sync_response: {}
"""
ORDER = '{"id":7,"shop":"north side"}'


def test_log_writes_logfmt_to_stderr_and_leaves_the_message_alone(eddy):
    proxy = eddy(LOGGED)
    assert proxy.post(ORDER).text == ORDER
    line = proxy.await_log("order 7")
    assert (line["level"], line["msg"], line["shop"]) == ("info", "order 7", "north side")
    assert line["request_id"] == proxy.await_log("the end")["request_id"] != ""
    assert proxy.stdout == ""


def test_json_format(eddy):
    proxy = eddy(LOGGED, under("logger", format="json"))
    proxy.post(ORDER)
    proxy.await_log_line("the end")
    lines = [json.loads(line) for line in proxy.log.splitlines()]
    (line,) = [line for line in lines if line["msg"] == "order 7"]
    assert (line["level"], line["shop"]) == ("info", "north side")
    assert line["request_id"]


def test_lines_below_the_level_are_left_out(eddy):
    proxy = eddy(LOGGED, under("logger", level="WARN"))
    proxy.post(ORDER)
    assert proxy.await_log("the end")["level"] == "error"
    assert "order 7" not in proxy.log


def test_a_value_cannot_forge_a_line_or_a_field(eddy):
    proxy = eddy(LOGGED)
    proxy.post(json.dumps({"id": '7" forged="yes\nlevel=fatal', "shop": "a forged=yes"}))
    assert "forged" not in proxy.await_log("order 7")
    assert "\nlevel=fatal" not in proxy.log


def test_a_failure_is_logged_under_its_request_id_without_values_or_credentials(eddy):
    proxy = eddy(mapped("root = this.n.number()"), under("logger", level="TRACE"))
    headers = {"Authorization": "Bearer hunter2", "Cookie": "session=hunter2"}
    response = proxy.post('{"n":"hunter2"}', "/post?access_token=hunter2", headers)
    request_id = assert_problem(response, 500)["request_id"]
    proxy.await_log(f"request_id={request_id}")
    assert "hunter2" not in proxy.log


def test_the_log_names_the_upstream_that_the_502_does_not(eddy, upstream):
    url = upstream.url + "/post?api_key=hunter2"
    proxy = eddy(PROXY, under("output.http_client", url=url, retries=0))
    upstream.stop()
    request_id = assert_problem(proxy.post(), 502)["request_id"]
    line = proxy.await_log_line(f"request_id={request_id}")
    assert f"127.0.0.1:{upstream.port}" in line
    assert "hunter2" not in proxy.log
