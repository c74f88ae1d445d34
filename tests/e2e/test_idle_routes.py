"""A route has actors on one shard from the start, and on others from its first request there."""

from contextlib import closing

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from footprint import IDLE_ROUTE_BYTES
from harness import eventually, peak_memory, resident_memory
from route_configs import proxied, routed, says

SHARDS = 8


def on_every_shard(proxy, path):
    """The responses on as many new connections as there are shards, which take them in turn."""
    answers = []
    for _ in range(SHARDS):
        with closing(proxy.connect()) as caller:
            answers.append(caller.post("x", path))
    return answers


def test_more_shards_add_little_to_an_idle_route(eddy, upstream):
    def memory(count, threads):
        proxy = eddy(routed(*[proxied(path=f"/{n}") for n in range(count)]), threads=threads)
        assert {one.status for one in on_every_shard(proxy, "/0")} == {200}
        return peak_memory(proxy.process.pid)

    one, many = (memory(2000, threads) - memory(1, threads) for threads in (1, SHARDS))
    assert many <= 1.5 * one


def accounts(number, keys, archive):
    """A route that has one of each part, and shares none of them with another."""
    identity = {"audience": f"api{number}", "claims_to_headers": {"sub": "X-User"}}
    if keys == "issuer":
        identity["issuer"] = "${UPSTREAM}"
    else:
        identity["secret"] = f"{number:032}"
    fields = {"addresses": ["${KAFKA}"], "topic": f"exchanges{number}"}
    return {
        "name": f"accounts{number}",
        "host": "api.example.com",
        "path": f"/v{number}/accounts/{{id}}",
        "methods": ["GET", "PUT"],
        "auth": {"jwt": identity},
        "rate_limit": {"count": 100 + number, "interval": "1m", "key": 'claim("sub")'},
        "proxy": {"upstream": "users", "path": f'/users{number}/${{! path_param("id") }}'},
        "response": {
            "processors": [{"redact": {"fields": [f"ssn{number}"]}}],
            "headers": {"remove": ["X-Powered-By"]},
            "compress": True,
        },
        "archive": {"spool": {"output": {archive: fields if archive == "kafka" else {}}}},
    }


@pytest.mark.measures_memory
@pytest.mark.parametrize(("keys", "archive"), [("secret", "drop"), ("issuer", "kafka")])
def test_an_idle_route_with_parts_of_its_own_takes_under_20_kib(
    eddy, upstream, mock_kafka, keys, archive
):
    def memory(count):
        routes = [accounts(number, keys, archive) for number in range(count)]
        proxy = eddy(routed(*routes, upstreams={"users": {"servers": ["${UPSTREAM}"]}}))
        resident = resident_memory(proxy.process.pid)
        proxy.close()
        return resident

    few, many = 10, 1510
    base = memory(few)
    assert (memory(many) - base) / (many - few) < IDLE_ROUTE_BYTES


def test_metrics_start_at_zero_and_count_every_shard(eddy):
    proxy = eddy(routed(says("a", name="a", path="/a")), threads=SHARDS)
    series = proxy.metrics().samples
    for name in ("input_received", "output_sent"):
        assert set(series[name].values()) == {0}
    assert {one.text for one in on_every_shard(proxy, "/a")} == {"a"}
    assert proxy.metrics()("output_sent", path="root.routes.0.output") == SHARDS


def test_a_route_whose_actors_wait_for_a_request_is_counted_and_works(eddy, upstream):
    routes = [{"name": name, "path": f"/{name}", "proxy": "${UPSTREAM}"} for name in "ab"]
    defaults = {"response": {"compress": True}, "archive": {"file": {"path": "out.jsonl"}}}
    proxy = eddy(routed(*routes, route_defaults=defaults), threads=SHARDS)
    assert 'input_received{label="b",path="root.routes.1"} 0' in proxy.get("/metrics").text
    assert {one.status for one in on_every_shard(proxy, "/b")} == {200}
    assert len(eddy.lines("out.jsonl")) == len(upstream.requests) == SHARDS


def test_health_checks_need_no_request(eddy, upstream):
    pool = {"servers": ["${UPSTREAM}"], "health_check": {"path": "/health", "interval": "100ms"}}
    eddy(routed({"proxy": "pool"}, upstreams={"pool": pool}), threads=SHARDS)
    eventually(lambda: upstream.requests, "a health check")
    assert upstream.requests[0].target == "/health"


def test_a_key_is_read_at_the_start_and_only_then(eddy, upstream):
    login = {"enabled": True, "private_key_file": "key.pem", "signing_method": "EdDSA"}
    config = routed({"path": "/a", "proxy": {"url": "${UPSTREAM}", "jwt": login}})
    done = eddy.run(config, threads=SHARDS)
    assert (done.returncode, "key.pem" in done.stderr) == (1, True)

    key = ed25519.Ed25519PrivateKey.generate()
    file = eddy.folder / "key.pem"
    file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    proxy = eddy(config, threads=SHARDS)
    proxy.await_ready()
    file.unlink()
    assert {one.status for one in on_every_shard(proxy, "/a")} == {200}


def test_reload_and_shutdown_end_used_and_unused_routes(eddy):
    archived = {"archive": {"file": {"path": "archive.jsonl"}}}

    def config(word):
        return routed(says(word, path="/used"), says(word, path="/idle"), route_defaults=archived)

    proxy = eddy(config("old"), threads=SHARDS)
    assert {one.text for one in on_every_shard(proxy, "/used")} == {"old"}
    eddy.write(config("new"))
    assert proxy.reload() is None
    assert {one.text for one in on_every_shard(proxy, "/idle")} == {"new"}
    proxy.terminate()
    assert proxy.wait() == 0
    assert len(eddy.lines("archive.jsonl")) == 2 * SHARDS
