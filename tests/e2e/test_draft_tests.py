"""`eddy pipeline test` passes only if the payload went through the draft."""

import pytest

from hosting import Host


@pytest.fixture
def host(eddy):
    return Host(eddy).start()


def deduplicating(cache, mapping):
    return f"""
        input: {{http_server: {{path: /a}}}}
        cache_resources: [{{label: seen, {cache}: {{}}}}]
        pipeline:
          processors:
            - dedupe: {{cache: seen, key: "${{! content() }}"}}
            - mapping: {mapping}
        output: {{sync_response: {{}}}}
    """


@pytest.mark.parametrize("cache", ["memory", "sqlite"])
def test_each_test_has_its_own_dedupe_keys(host, cache):
    host.publish("a", deduplicating(cache, 'root = "new"'))
    assert host.post("/a", '{"test": true}').text == "new"
    assert host.test("a").returncode == 0
    assert host.post("/a", '{"test": true}').text == ""

    host.put("a", deduplicating(cache, 'root = throw("broken")'))
    done = host.test("a")
    assert done.returncode == 1
    assert "broken" in done.stdout + done.stderr


@pytest.mark.parametrize("source", ["http_server: {path: /a}", "generate: {mapping: root = 1}"])
@pytest.mark.parametrize(
    "rest",
    [
        "pipeline: {processors: [mapping: 'root = if this.drop { deleted() }']}",
        "output: {drop: {}, processors: [mapping: 'root = if this.drop { deleted() }']}",
    ],
)
def test_a_payload_that_reaches_no_output_does_not_pass(host, source, rest):
    host.put("a", f"input: {{{source}}}\n{rest}")
    done = host.test("a", payload='{"drop": true}')
    assert done.returncode == 1
    assert "no output or response ran" in done.stdout + done.stderr
    assert "has not been tested" in host.refusal("publish", "a")
    assert host.test("a", payload='{"drop": false}').returncode == 0
