"""Every kind of retry waits for as long as the service has asked."""

import json
import time
from email.utils import formatdate

import pytest

from harness import Reply, assert_problem, eventually

HTTP = {"http_server": {"timeout": "30s"}}
STDIN = {"stdin": {}}
QUICKLY = {"initial_interval": "1ms"}


def busy_once(upstream, status=429, headers=None):
    """Returns a function that waits for the second request, and gives the seconds before it."""
    times = []

    def handler(_):
        times.append(time.monotonic())
        return Reply(status, "", headers or {"Retry-After": "2"}) if len(times) == 1 else Reply()

    def gap():
        eventually(lambda: len(times) >= 2, "a second request")
        return times[1] - times[0]

    upstream.handler = handler
    return gap


def service(**fields):
    return {"url": "${UPSTREAM}", "retry_period": "10ms", **fields}


def pipeline(source, output, *processors):
    parts = {"input": source, "output": output, "pipeline": {"processors": list(processors)}}
    return json.dumps(parts)


SEND = {"http_client": service()}
DROP = {"drop": {}}
ONCE = {"http": service(retries=0)}
LOOPS = {
    "retries": pipeline(HTTP, {"http_client": service(retries=1)}),
    "processor": pipeline(HTTP, DROP, {"http": service(verb="GET")}),
    "retry_output": pipeline(HTTP, {"retry": {"backoff": QUICKLY, "output": SEND}}),
    "retry_processor": pipeline(HTTP, DROP, {"retry": {"backoff": QUICKLY, "processors": [ONCE]}}),
    "spool": pipeline(HTTP, {"spool": {"output": SEND}}),
    "fallback": pipeline(HTTP, {"spool": {"output": {"fallback": [SEND, {"reject": "no"}]}}}),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_request_is_sent_again_no_sooner(eddy, upstream, loop):
    gap = busy_once(upstream)
    assert eddy(LOOPS[loop]).post("a").status == 200
    assert gap() >= 2


def test_a_kafka_input_waits(eddy, upstream, mock_kafka):
    gap = busy_once(upstream, 503)
    mock_kafka.produce("a")
    source = {"addresses": ["${KAFKA}"], "topics": ["${TOPIC}:0"], "consumer_group": "g"}
    eddy(pipeline({"kafka": source}, SEND))
    assert gap() >= 2


@pytest.mark.parametrize(
    "date",
    ["Sun, 06 Nov 1994 08:49:39 GMT", "Sunday, 06-Nov-94 08:49:39 GMT", "Sun Nov  6 08:49:39 1994"],
)
def test_a_date_counts_from_the_servers_clock(eddy, upstream, date):
    gap = busy_once(upstream, 503, {"Date": "Sun, 06 Nov 1994 08:49:37 GMT", "Retry-After": date})
    eddy.run(pipeline(STDIN, SEND), stdin="a\n")
    assert gap() >= 2


def test_poll_waits_until_a_date(eddy, upstream):
    due = int(time.time()) + 4
    gap = busy_once(upstream, 503, {"Retry-After": formatdate(due, usegmt=True)})
    eddy(pipeline({"poll": service()}, DROP))
    gap()
    assert time.time() >= due


@pytest.mark.parametrize("asked", ["9" * 30, "-5", "soon", "Sun, 06 Nov 1994 08:49:39 GMT"])
def test_no_value_holds_a_message_past_max_retry_backoff(eddy, upstream, asked):
    busy_once(upstream, 429, {"Retry-After": asked})
    eddy.run(pipeline(STDIN, {"http_client": service(max_retry_backoff="1s")}), stdin="a\n")
    assert upstream.bodies == ["a", "a"]


def test_a_caller_is_not_kept_for_a_retry_after_its_deadline(eddy, upstream):
    busy_once(upstream, 503, {"Retry-After": "60"})
    assert_problem(eddy(LOOPS["retries"]).post(), 502)
    assert len(upstream.requests) == 1
