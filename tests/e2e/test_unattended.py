"""Pipelines where no caller waits: stdin and generate, files, and dead letters."""

import base64
import datetime
import json
import time

import pytest

from harness import HANG_UP, Reply, eventually, in_parallel, stays
from pipelines import under

COPY = "{input: {stdin: {}}, output: {stdout: {}}}"
REJECT = "{input: {stdin: {}}, output: {reject: not today}}"
DEAD_LETTERS = "eddy-data/dead-letters.jsonl"

GENERATE = """
    input:
      generate:
        mapping: root.id = uuid_v4()
        interval: ""
        count: 100
    output:
      stdout: {}
"""

SEND = """
    input:
      stdin: {}
    output:
      http_client:
        url: ${UPSTREAM}
        retry_period: 10ms
"""

PICK_A = """
    input:
      stdin: {}
    pipeline:
      processors:
        - mapping: meta stage = "read"
        - mapping: root = this.a
    output:
      stdout: {}
"""


@pytest.mark.parametrize("threads", [1, 4])
def test_stdin_keeps_its_order(eddy, threads):
    lines = range(5000)
    done = eddy.run(PICK_A, threads=threads, stdin="".join(f'{{"a":{n}}}\n' for n in lines))
    assert (done.returncode, done.stdout.split()) == (0, [str(n) for n in lines])


@pytest.mark.parametrize(
    ("given", "expected"),
    [("", ""), ("no newline", "no newline\n"), ("a" * 200_000 + "\nb\n",) * 2],
    ids=["empty", "unterminated", "long"],
)
def test_stdin_is_split_into_lines(eddy, given, expected):
    done = eddy.run(COPY, stdin=given)
    assert (done.returncode, done.stdout) == (0, expected)


def test_a_line_is_delivered_while_stdin_is_still_open(eddy):
    proxy = eddy(COPY)
    proxy.feed("first\n")
    assert eventually(lambda: proxy.stdout, "the line") == "first\n"


@pytest.mark.parametrize("threads", [1, 4])
def test_generate_runs_once_whatever_the_shard_count(eddy, threads):
    done = eddy.run(GENERATE, threads=threads)
    ids = [json.loads(line)["id"] for line in done.stdout.splitlines()]
    assert (done.returncode, len(ids), len(set(ids))) == (0, 100, 100)


def test_generate_leaves_its_interval_between_messages(eddy):
    start = time.monotonic()
    done = eddy.run(GENERATE, {"input.generate.interval": "200ms", "input.generate.count": 3})
    assert len(done.stdout.splitlines()) == 3
    assert time.monotonic() - start >= 2 * 0.2


def test_an_input_broker_ends_when_all_its_inputs_and_copies_have(eddy):
    done = eddy.run("""
        input:
          broker:
            copies: 2
            inputs:
              - generate: {mapping: 'root = "a"', interval: "", count: 1}
              - generate: {mapping: 'root = "b"', interval: 20ms, count: 3}
        output:
          stdout: {}
    """)
    assert (done.returncode, sorted(done.stdout.split())) == (0, ["a"] * 2 + ["b"] * 6)


def test_sync_response_is_harmless_without_a_caller(eddy):
    done = eddy.run("{input: {stdin: {}}, output: {sync_response: {}}}", stdin="hello\n")
    assert (done.returncode, eddy.lines(DEAD_LETTERS)) == (0, [])


def test_file_appends_and_interpolates_its_path(eddy):
    config = "{input: {stdin: {}}, output: {file: {path: 'out/${! content().slice(0, 1) }.txt'}}}"
    for lines in ("a1\nb1\na2\n", "a3\n"):
        assert eddy.run(config, stdin=lines).returncode == 0
    assert (eddy.lines("out/a.txt"), eddy.lines("out/b.txt")) == (["a1", "a2", "a3"], ["b1"])


def test_a_file_has_each_whole_line_by_the_time_its_caller_is_answered(eddy):
    proxy = eddy("{input: {http_server: {}}, output: {file: {path: out.txt}}}", threads=4)
    bodies = [f"{n}," * 2000 for n in range(50)]

    def is_stored_when_answered(n):
        return proxy.post(bodies[n]).status == 200 and bodies[n] in eddy.lines("out.txt")

    assert all(in_parallel(len(bodies), is_stored_when_answered))
    assert sorted(eddy.lines("out.txt")) == sorted(bodies)


@pytest.mark.parametrize(
    "failure",
    [*(Reply(status) for status in (401, 403, 408, 429, 500)), HANG_UP],
    ids=["401", "403", "408", "429", "500", "hang-up"],
)
def test_a_temporary_failure_is_retried_and_nothing_overtakes(eddy, upstream, failure):
    upstream.answer(failure, failure, Reply())
    assert eddy.run(SEND, stdin="a\nb\n").returncode == 0
    assert upstream.bodies == ["a", "a", "a", "b"]
    assert eddy.lines(DEAD_LETTERS) == []


def test_delivery_goes_on_after_the_outputs_own_retries_have_run_out(eddy, upstream):
    upstream.answer(*[Reply(503)] * 5, Reply())
    assert eddy.run(SEND, {"output.http_client.retries": 1}, stdin="a\n").returncode == 0
    assert upstream.bodies == ["a"] * 6


def test_an_unreachable_upstream_is_waited_for(eddy, upstream):
    upstream.stop()
    proxy = eddy(SEND, ready=False)
    proxy.feed("a\nb\n")
    proxy.end_input()
    proxy.await_not_ready()
    assert stays(lambda: proxy.process.poll() is None)
    upstream.start()
    assert proxy.wait() == 0
    assert upstream.bodies == ["a", "b"]


def test_a_failing_branch_is_retried_without_its_sibling(eddy, upstream):
    upstream.answer(*[Reply(503)] * 5, Reply())
    config = """
        input:
          stdin: {}
        output:
          broker:
            outputs:
              - stdout: {}
              - http_client:
                  url: ${UPSTREAM}
                  retry_period: 10ms
    """
    done = eddy.run(config, stdin="a\n")
    assert (done.returncode, done.stdout, upstream.bodies) == (0, "a\n", ["a"] * 6)


@pytest.mark.parametrize("propagate", [False, True])
@pytest.mark.parametrize("status", [400, 404, 422])
def test_a_refused_message_is_set_aside_and_blocks_nothing(eddy, upstream, status, propagate):
    upstream.answer(Reply(status), Reply())
    done = eddy.run(SEND, {"output.http_client.propagate_response": propagate}, stdin="bad\ngood\n")
    (letter,) = eddy.json_lines(DEAD_LETTERS)
    assert (done.returncode, upstream.bodies, letter["body"]) == (0, ["bad", "good"], "bad")
    assert str(status) in letter["error"]


def test_a_dead_letter_tells_the_whole_story(eddy):
    done = eddy.run(PICK_A, stdin='{"a":1}\nnot JSON\n{"a":2}\n')
    assert (done.returncode, done.stdout) == (0, "1\n2\n")
    (letter,) = eddy.json_lines(DEAD_LETTERS)
    written = datetime.datetime.fromisoformat(letter.pop("time"))
    assert written.timestamp() == pytest.approx(time.time(), abs=60)
    assert letter.pop("request_id") in done.stderr
    assert "json" in letter.pop("error").lower()
    assert letter.pop("fingerprint")
    assert letter == {
        "version": 1,
        "pipeline": "pipeline",
        "component": "output",
        "processor": "pipeline.processors.1",
        "metadata": {"stage": "read"},
        "body": "not JSON",
    }


def test_a_dead_letter_names_its_pipeline_and_encodes_a_body_that_is_not_text(eddy):
    assert eddy.run(REJECT, {"name": "orders"}, stdin=b"\xff\xfe\n").returncode == 0
    (letter,) = eddy.json_lines(DEAD_LETTERS)
    assert (letter["pipeline"], base64.b64decode(letter["body_base64"])) == ("orders", b"\xff\xfe")
    assert "not today" in letter["error"]
    assert "body" not in letter


def test_the_data_folder_comes_from_the_flag_or_else_the_environment(eddy):
    eddy.run(REJECT, stdin="a\n", EDDY_DATA_DIR="variable")
    eddy.run(REJECT, stdin="b\n", flags=("--data-dir", "flag"), EDDY_DATA_DIR="variable")
    for folder, body in (("variable", "a"), ("flag", "b")):
        letters = eddy.json_lines(f"{folder}/dead-letters.jsonl")
        assert [letter["body"] for letter in letters] == [body]


def test_dead_letters_can_go_to_any_output(eddy):
    done = eddy.run(REJECT, {"error_handling.dead_letter": {"stdout": {}}}, stdin="a\nb\n")
    bodies = [json.loads(line)["body"] for line in done.stdout.splitlines()]
    assert (done.returncode, bodies) == (0, ["a", "b"])
    assert not (eddy.folder / "eddy-data").exists()


def test_a_caller_who_is_told_of_a_failure_leaves_no_dead_letter(eddy):
    proxy = eddy("{input: {http_server: {}}, output: {reject: not today}}")
    assert proxy.post("hello").status == 502
    assert stays(lambda: not eddy.lines(DEAD_LETTERS))


def test_replacing_a_file_keeps_its_link_and_its_permissions(eddy):
    real, link = eddy.folder / "real", eddy.folder / "link"
    real.touch(0o600)
    link.symlink_to(real)
    eddy.run(COPY, {"output": {"file": {"path": "link", "codec": "all-bytes"}}}, stdin="new\n")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_a_message_whose_file_cannot_exist_is_set_aside(eddy):
    (eddy.folder / "taken").touch()
    output = {"file": {"path": "${! content() }"}}
    assert eddy.run(COPY, {"output": output}, stdin="taken/below\nfree\n").returncode == 0
    assert [letter["body"] for letter in eddy.json_lines(DEAD_LETTERS)] == ["taken/below"]
    assert eddy.lines("free") == ["free"]


def test_a_fan_out_inside_a_round_robin_repeats_no_healthy_branch(eddy, upstream):
    upstream.answer(Reply(500), Reply(500), Reply())
    both = {"broker": {"outputs": [{"stdout": {}}, {"http_client": {"url": upstream.url}}]}}
    output = {"broker": {"pattern": "round_robin", "outputs": [both]}}
    done = eddy.run(COPY, {"output": output}, stdin="once\n")
    assert (done.returncode, done.stdout, len(upstream.requests)) == (0, "once\n", 3)


def test_a_dead_letter_holds_the_message_as_it_was_redacted(eddy, upstream):
    upstream.answer(Reply(400))
    redact = {"pipeline.processors": [{"mapping": 'root = this.without("card")'}]}
    eddy.run(SEND, redact, stdin='{"card":1,"id":2}\n')
    assert [letter["body"] for letter in eddy.json_lines(DEAD_LETTERS)] == ['{"id":2}']


def test_one_flagged_message_does_not_take_its_batch_to_the_dead_letters(eddy):
    made = under("input.generate", mapping="root = counter()", count=3, batch_size=3)
    picky = [{"mapping": 'root = if this == 2 { throw("even") }'}]
    done = eddy.run(GENERATE, made | {"pipeline.processors": picky})
    assert done.stdout == "1\n3\n"
    assert [letter["body"] for letter in eddy.json_lines(DEAD_LETTERS)] == ["2"]
