"""The access log's fields and its file. test_metrics.py has its lines on standard error."""

import json
import os

import pytest

from gateways import CHUNKED, GATEWAY, client, get
from harness import Reply, chunk, eventually, in_parallel
from hosting import Host, echo
from pipelines import ECHO, PROXY

DROPPED = "eddy_access_log_dropped_total"


def to_file(file="access.log", **fields):
    return {"logger.access_log": {"file": file, **fields}}


def logged(eddy, count, name="access.log"):
    eventually(lambda: len(eddy.lines(name)) >= count, f"{count} lines in {name}")
    return eddy.json_lines(name)


def test_fields_are_chosen(eddy):
    proxy = eddy(ECHO, to_file(fields=["status", "user_agent", "caller_request_id"]))
    proxy.post(headers={"User-Agent": 'a "b"', "X-Request-Id": "r" * 300})
    assert logged(eddy, 1) == [
        {"status": 200, "user_agent": 'a "b"', "caller_request_id": "r" * 256}
    ]
    assert '"status"' not in proxy.log


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("{fields: [status, query]}", "there is no field query; choose from time, "),
        ("{fields: []}", "fields"),
        ("{path: a.log}", "path"),
        ("sometimes", "true or false"),
    ],
)
def test_a_wrong_setting_is_refused(eddy, setting, complaint):
    done = eddy.lint(f"{ECHO}    logger: {{access_log: {setting}}}")
    assert done.returncode == 1
    assert complaint in done.stdout + done.stderr


@pytest.mark.parametrize("size", [0, 10, 3_000_000])
@pytest.mark.usefixtures("http_version")
def test_the_bytes_of_both_bodies_are_counted(eddy, upstream, size):
    upstream.handler = lambda request: Reply(200, "x" * (2 * size))
    proxy = eddy(GATEWAY, to_file(fields=["bytes_received", "bytes_sent"]))
    for _ in range(2):
        assert len(proxy.post("x" * size).text) == 2 * size
    assert logged(eddy, 2) == [{"bytes_received": size, "bytes_sent": 2 * size}] * 2


def test_retries_are_counted(eddy, upstream):
    statuses = iter([200, 503, 200])
    upstream.handler = lambda request: Reply(next(statuses))
    retrying = client(retries=1, retry_period="1ms", verb="PUT")
    proxy = eddy(PROXY, to_file(fields=["status", "upstream_attempts"]) | retrying, threads=1)
    for target in ("/post", "/post", "/nowhere"):
        proxy.post("", target)
    assert [line.get("upstream_attempts") for line in logged(eddy, 3)] == [1, 2, None]


def test_a_response_that_breaks_off_counts_what_was_sent(eddy, upstream):
    upstream.take_over()
    proxy = eddy(GATEWAY, to_file())
    caller = proxy.connect().send(get("/events"))
    call = upstream.next_call().send_head(CHUNKED)
    assert caller.head().status == 200
    call.send(chunk("tea"))
    call.close()
    assert logged(eddy, 1)[0]["bytes_sent"] == len(chunk("tea"))


def test_a_rotation_under_traffic_loses_no_line(eddy):
    proxy = eddy(ECHO, to_file(), threads=4)

    def work(number):
        for turn in range(100):
            proxy.post()
            if number == 0 and turn == 50:
                logged(eddy, 1)
                (eddy.folder / "access.log").rename(eddy.folder / "access.log.1")

    in_parallel(4, work)
    proxy.disconnect()
    proxy.terminate()
    assert proxy.wait() == 0
    old, new = eddy.json_lines("access.log.1"), eddy.json_lines("access.log")
    assert old
    assert new
    assert len({line["request_id"] for line in old + new}) == len(old + new) == 400


def test_a_file_that_cannot_be_opened_stops_the_start(eddy):
    done = eddy.run(ECHO, to_file("missing/access.log"))
    assert done.returncode == 1
    assert "logger.access_log.file: cannot open missing/access.log: No such file" in done.stderr


def test_lines_are_counted_while_the_file_cannot_be_written(eddy):
    folder = eddy.folder / "logs"
    folder.mkdir()
    proxy = eddy(ECHO, to_file("logs/access.log"))
    folder.rename(eddy.folder / "gone")
    assert [proxy.post().status for _ in range(3)] == [200] * 3
    eventually(lambda: proxy.metrics()(DROPPED) == 3, "three dropped lines")
    assert "No such file" in proxy.await_log("lines of the access log were dropped")["error"]
    folder.mkdir()
    proxy.post()
    assert len(logged(eddy, 1, "logs/access.log")) == 1


def test_a_line_that_a_full_disk_tears_spoils_no_other(eddy):
    file = eddy.folder / "access.log"
    file.write_text("x" * 99_989 + "\n")
    proxy = eddy(ECHO, to_file(), prefix=["prlimit", "--fsize=100000"])
    proxy.post()
    eventually(lambda: proxy.metrics()(DROPPED) == 1, "a dropped line")
    file.write_text(eddy.lines("access.log")[1])
    proxy.post()
    eventually(lambda: len(eddy.lines("access.log")) == 2, "the next line")
    assert json.loads(eddy.lines("access.log")[1])["status"] == 200


def test_a_stalled_file_delays_no_request(eddy):
    os.mkfifo(eddy.folder / "access.log")
    unread = os.open(eddy.folder / "access.log", os.O_RDONLY | os.O_NONBLOCK)
    try:
        proxy = eddy(ECHO, to_file(), threads=1)

        def overflows():
            assert {proxy.get("/" + "a" * 30_000).status for _ in range(50)} == {404}
            return proxy.metrics()(DROPPED) > 0

        eventually(overflows, "dropped lines")
        assert proxy.post("tea").text == "tea"
    finally:
        os.close(unread)


def test_a_reload_moves_the_log(eddy):
    proxy = eddy(f"{ECHO}    logger: {{access_log: {{file: one.log}}}}")
    proxy.post()
    eddy.write(f"{ECHO}    logger: {{access_log: {{file: two.log, fields: [method]}}}}")
    assert proxy.reload() is None
    proxy.post()
    assert logged(eddy, 1, "two.log") == [{"method": "POST"}]
    assert len(logged(eddy, 1, "one.log")) == 1


def test_a_hosted_pipeline_has_the_servers_log_unless_it_has_its_own(eddy):
    host = Host(eddy).start("-s", "logger.access_log.file=access.log")
    host.publish("plain", echo("/plain"))
    host.publish("own", echo("/own", extra="logger: {access_log: {file: own.log}}"))
    host.post("/own")
    host.post("/plain")
    assert [line["pipeline"] for line in logged(eddy, 1)] == ["plain"]
    assert {line["pipeline"] for line in logged(eddy, 1, "own.log")} == {"own"}
