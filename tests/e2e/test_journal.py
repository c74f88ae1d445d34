"""What a spool or a buffer has acknowledged is delivered, whatever happens meanwhile."""

import resource
import sqlite3
import stat
from contextlib import closing

import pytest

from harness import Reply, assert_problem, eventually, in_parallel
from journals import (
    SPOOL,
    await_empty,
    await_metric,
    crash,
    journal,
    post_all,
    stop,
    stored_bytes,
    stranded,
)

BUFFER = """
    input:
      http_server: {}
    buffer:
      sqlite: {}
    output:
      http_client: {url: "${UPSTREAM}", max_in_flight: 1}
"""
NUMBERS = [str(n) for n in range(20)]
both = pytest.mark.parametrize("config", [SPOOL, BUFFER], ids=["spool", "buffer"])


@both
@pytest.mark.parametrize("end", [crash, stop])
def test_a_backlog_survives_the_process_and_keeps_its_order(eddy, upstream, config, end):
    upstream.stop()
    proxy = eddy(config)
    post_all(proxy, NUMBERS)
    assert proxy.is_ready()
    await_metric(proxy, "eddy_journal_entries", 20)
    end(proxy)
    upstream.start()
    await_empty(after := eddy(config))
    upstream.await_requests(20)
    stop(after)
    assert upstream.bodies == NUMBERS


def test_delivery_resumes_when_the_destination_returns(eddy, upstream):
    upstream.answer(Reply(503))
    proxy = eddy(SPOOL)
    post_all(proxy, ["a", "b"])
    upstream.await_requests(2)
    eventually(lambda: proxy.metrics()("eddy_journal_oldest_age_seconds") >= 1, "the age to grow")
    upstream.answer(Reply())
    await_empty(proxy)
    assert upstream.bodies[-2:] == ["a", "b"]
    assert proxy.metrics()("eddy_journal_oldest_age_seconds") == 0


def test_a_shutdown_does_not_wait_out_the_gap_of_a_retry(eddy, upstream):
    config = """
        input:
          http_server: {}
        output:
          spool:
            output:
              retry:
                backoff: {initial_interval: 1h, max_interval: 1h}
                output:
                  http_client: {url: "${UPSTREAM}"}
    """
    upstream.answer(Reply(503))
    proxy = eddy(config)
    post_all(proxy, ["a"])
    upstream.await_requests(1)
    stop(proxy)
    upstream.answer(Reply())
    eddy(config)
    upstream.await_requests(2)
    assert upstream.bodies == ["a", "a"]


def test_kafka_may_be_away_at_the_start_and_at_the_end(eddy, mock_kafka):
    config = """
        input:
          http_server: {}
        output:
          spool:
            output:
              kafka: {addresses: ["${KAFKA}"], topic: "${TOPIC}", key: one}
    """
    mock_kafka.down()
    proxy = eddy(config)
    post_all(proxy, NUMBERS)
    stop(proxy)
    mock_kafka.up()
    eddy(config)
    eventually(lambda: mock_kafka.count() == 20, "the records")
    assert [record.value.decode() for record in mock_kafka.records()] == NUMBERS


def test_callers_messages_go_side_by_side_to_a_slow_service(eddy, upstream):
    upstream.hold()
    post_all(eddy(SPOOL.replace(", max_in_flight: 1", "")), NUMBERS)
    upstream.await_requests(20)


def test_concurrent_callers_are_each_delivered_once(eddy, upstream):
    proxy = eddy(SPOOL, threads=3)

    def call(number):
        with proxy.connect() as caller:
            return [caller.post(f"{number}-{n}").status for n in range(10)]

    assert in_parallel(16, call) == [[200] * 10] * 16
    upstream.await_requests(160)
    await_empty(proxy)
    assert sorted(upstream.bodies) == sorted(f"{c}-{n}" for c in range(16) for n in range(10))


def test_a_finite_input_ends_once_its_backlog_is_delivered(eddy):
    config = """
        buffer:
          sqlite:
            path: own/buffer.db
            pre_processors: [{mapping: 'root = "<" + content()'}]
            post_processors: [{mapping: 'root = content() + ">"'}]
        output:
          spool: {output: {stdout: {}}}
    """
    done = eddy.run(config, stdin="\n".join(NUMBERS))
    assert (done.returncode, done.stdout.split()) == (0, [f"<{n}>" for n in NUMBERS])
    assert "No entry" in journal(eddy, "list", "--file", "own/buffer.db")


def test_the_message_comes_back_whole(eddy, upstream):
    config = """
        input:
          http_server: {path: "/u/{user}", allowed_verbs: [PUT]}
        pipeline:
          processors:
            - mapping: |
                meta count = 3
                meta raw = "ff00".decode("hex")
        output:
          spool:
            output:
              http_client:
                url: ${UPSTREAM}
                forward_request: true
                headers:
                  X-Seen: ${! @count + 1 } ${! @raw.encode("hex") } ${! @user } ${! query("q") }
    """
    body = bytes(range(256)) * 400
    headers = [("X-Tag", "a"), ("X-Tag", "b"), ("Content-Type", "image/png")]
    assert eddy(config).request("PUT", "/u/a%20b?q=1&q=2", body=body, headers=headers).status == 200
    upstream.await_requests(1)
    sent = upstream.only_request
    assert (sent.method, sent.target, sent.body) == ("PUT", "/u/a%20b?q=1&q=2", body)
    assert sent.headers.all("X-Tag") == ["a", "b"]
    assert (sent.headers["Content-Type"], sent.headers["X-Seen"]) == ("image/png", "4 ff00 a b 1")


def test_neither_credentials_nor_what_was_redacted_reach_the_disk(eddy, upstream):
    upstream.stop()
    redact = 'root = this.without("card")\nmeta "X-Ssn" = deleted()\nmeta mail = "hidden"'
    settings = {
        "output.processors": [{"mapping": redact}],
        "input.http_server.path": "/post/{token}",
    }
    proxy = eddy(SPOOL, settings)
    headers = {
        "Authorization": "Bearer SECRET1",
        "Cookie": "id=SECRET2",
        "X-Ssn": "SECRET3",
        "Referer": "http://a/?token=SECRET4",
        "X-Kept": "KEPT1",
    }
    target = "/post/SECRET5?api_key=SECRET6&mail=SECRET7&a=1;password=SECRET8&page=KEPT2"
    assert proxy.post('{"card":"SECRET9","name":"KEPT3"}', target, headers).status == 200
    assert_problem(proxy.post("SECRET0 is no JSON", target), 400)
    stored = stored_bytes(eddy)
    assert b"SECRET" not in stored
    assert all(kept in stored for kept in (b"KEPT1", b"KEPT2", b"KEPT3"))
    for file in (data := eddy.folder / "eddy-data", *data.iterdir()):
        assert stat.S_IMODE(file.stat().st_mode) & 0o077 == 0, file


@pytest.mark.parametrize(
    "field",
    [
        'headers: {X-Who: "${! @Authorization }"}',
        """headers: {X-Who: '${! cookie("id") }'}""",
        "metadata: {include_prefixes: [X-Api-Key]}",
    ],
)
def test_lint_refuses_a_credential_that_is_read_after_the_journal(eddy, field):
    linted = eddy.lint(SPOOL.replace("${UPSTREAM}", "http://a").replace("max_in_flight: 1", field))
    assert linted.returncode == 1
    assert "after the journal" in linted.stderr


def test_a_permanent_failure_moves_aside_and_is_managed_while_eddy_runs(eddy, upstream):
    upstream.handler = lambda request: Reply(422 if request.text.startswith("bad") else 200)
    proxy = eddy(SPOOL, {"output.label": "out"})
    post_all(proxy, ["bad one", "bad two", "good"])
    await_metric(proxy, "eddy_journal_set_aside_entries", 2)
    await_empty(proxy)
    one, two = stranded(eddy)
    assert (one["state"], one["component"], one["pipeline"]) == ("set_aside", "out", "pipeline")
    assert "422" in one["error"]
    assert "422" in journal(eddy, "list")
    assert '"body":"bad two"' in journal(eddy, "show", two["id"])

    upstream.answer(Reply())
    journal(eddy, "drop", one["id"])
    journal(eddy, "retry", "--all")
    upstream.await_requests(4)
    await_metric(proxy, "eddy_journal_bytes", 0)
    assert upstream.bodies == ["bad one", "bad two", "good", "bad two"]
    assert stranded(eddy) == []


def test_the_commands_refuse_what_they_cannot_do(eddy, upstream):
    def refusal(*arguments):
        done = eddy.command("journal", *arguments)
        assert done.returncode == 1
        return done.stderr

    assert "no journal" in refusal("list")
    assert not (eddy.folder / "eddy-data").exists()
    upstream.stop()
    post_all(eddy(SPOOL), ["a", "b"])
    assert "still being delivered" in refusal("retry", 2)
    assert "no entry 7" in refusal("retry", 7)
    assert "IDs or --all" in refusal("drop")


def test_a_service_that_a_processor_calls_may_be_down(eddy, upstream):
    config = """
        input:
          http_server: {}
        buffer:
          sqlite: {}
        pipeline:
          processors:
            - http: {url: "${UPSTREAM}", retries: 0}
        output:
          stdout: {}
    """
    upstream.answer(Reply(503), Reply(503), Reply(body="enriched"))
    proxy = eddy(config)
    post_all(proxy, ["a"])
    eventually(lambda: proxy.stdout == "enriched\n", "the message")


FAN_OUT = """
    input:
      http_server: {}
    pipeline:
      processors:
        - http: {url: "${UPSTREAM}"}
    output:
      spool:
        output:
          http_client: {url: "${SECOND_UPSTREAM}"}
"""


def fill(proxy, body):
    for accepted in range(500):
        if (answer := proxy.post(body)).status != 200:
            assert_problem(answer, 503)
            return accepted
    pytest.fail("the journal never filled")


def test_a_full_journal_refuses_before_the_upstream_is_called(eddy, upstream, second_upstream):
    second_upstream.stop()
    proxy = eddy(FAN_OUT, {"limits.max_journal_bytes": "20KiB"})
    accepted = fill(proxy, "x" * 1000)
    assert 5 < accepted < 20
    assert len(upstream.requests) == accepted
    assert not proxy.is_ready()
    second_upstream.start()
    second_upstream.await_requests(accepted)
    proxy.await_ready()
    assert proxy.post("again").status == 200
    assert_problem(proxy.post("x" * 30_000), 413)


def test_a_disk_that_takes_no_more_loses_nothing(eddy, upstream, second_upstream):
    second_upstream.stop()
    proxy = eddy(FAN_OUT)
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (200_000, most))
    accepted = fill(proxy, "x" * 20_000)
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (most, most))
    proxy.await_ready()
    second_upstream.start()
    await_empty(proxy)
    assert len(second_upstream.requests) == accepted > 0


def test_space_is_given_back(eddy, upstream):
    upstream.stop()
    proxy = eddy(SPOOL)
    post_all(proxy, ["x" * 500_000] * 10)
    assert len(stored_bytes(eddy)) > 5_000_000
    upstream.start()
    eventually(lambda: len(stored_bytes(eddy)) < 500_000, "the files to shrink", timeout=30)


def test_two_processes_cannot_share_a_journal(eddy, upstream):
    first = eddy(SPOOL)
    second = eddy.run(SPOOL)
    assert second.returncode == 1
    assert "another process is using the journal" in second.stderr
    post_all(first, ["a"])
    upstream.await_requests(1)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [("PRAGMA user_version = 99", "version 99"), ("CREATE TABLE messages (a)", "another program")],
)
def test_a_file_of_another_format_is_left_alone(eddy, upstream, sql, cause):
    file = eddy.folder / "other.db"
    with closing(sqlite3.connect(file)) as db:
        db.execute(sql)
    before = file.read_bytes()
    done = eddy.run(BUFFER, {"buffer.sqlite.path": "other.db"})
    assert done.returncode == 1
    assert cause in done.stderr
    assert file.read_bytes() == before


MEMORY = BUFFER.replace("sqlite: {}", "memory: {limit: 20KiB}")


def test_a_memory_buffer_answers_at_once_and_delivers_before_it_exits(eddy, upstream):
    upstream.hold()
    proxy = eddy(MEMORY)
    accepted = fill(proxy, "x" * 1000)
    proxy.disconnect()
    proxy.terminate()
    proxy.await_log("shutting down")
    upstream.release()
    assert proxy.wait() == 0
    assert len(upstream.requests) == accepted > 5
    assert not (eddy.folder / "eddy-data").exists()


def test_a_memory_buffer_that_is_abandoned_says_so(eddy, upstream):
    upstream.stop()
    proxy = eddy(MEMORY, {"shutdown_timeout": "100ms"})
    post_all(proxy, ["a"])
    proxy.terminate()
    assert proxy.wait() == 1


def test_a_memory_buffer_batches(eddy):
    config = """
        buffer:
          memory:
            batch_policy: {enabled: true, count: 2}
        pipeline:
          processors:
            - mapping: root = content() + "/" + batch_size().string()
    """
    assert eddy.run(config, stdin="a\nb\nc").stdout.split() == ["a/2", "b/2", "c/1"]
