"""The `redis` cache, rate limit and processor, against a real Redis."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from harness import (
    ROOT,
    Reply,
    assert_problem,
    eventually,
    free_port,
    in_parallel,
    redis_server,
    stays,
)
from harness.redis_server import RedisServer, needs_redis
from hosting import Host
from pipelines import under

pytestmark = pytest.mark.xdist_group("redis")
redis, shared_server = redis_server.redis, redis_server.shared_server

DEDUPE = """
    input: {http_server: {timeout: 20s}}
    pipeline: {processors: [{dedupe: {cache: seen, key: '${! content() }'}}]}
    output: {http_client: {url: "${UPSTREAM}", retries: 0, timeout: 20s}}
    cache_resources:
      - label: seen
        redis:
          url: ${REDIS}
          prefix: "seen:"
          default_ttl: 1h
          lease: ${LEASE:10m}
          timeout: ${TIMEOUT:20s}
          retries: {max_elapsed_time: 1ms}
"""
LIMIT = """
    input:
      http_server:
        rate_limit: {resource: shared, key: '${KEY:header("X-Tenant")}'}
    output: {drop: {}}
    rate_limit_resources:
      - label: shared
        redis: {url: "${REDIS}", key: limit, count: 10, interval: 1h, timeout: "${TIMEOUT:20s}"}
"""
COMMAND = """
    input: {http_server: {}}
    pipeline:
      processors:
        - redis:
            url: ${REDIS}
            command: ${! this.0 }
            args_mapping: root = this.slice(1)
            retries: 0
            timeout: 20s
        - catch: [{mapping: 'root = "failed: " + error()'}]
    output: {sync_response: {}}
"""
CACHE = """
    input: {http_server: {}}
    pipeline:
      processors:
        - %s
        - catch: [{mapping: 'root = "failed: " + error()'}]
    output: {sync_response: {}}
    cache_resources: [{label: c, redis: {url: "${REDIS}/3", prefix: "p:", default_ttl: 1h}}]
"""


@pytest.fixture
def start_server(tmp_path_factory):
    with ExitStack() as cleanup:

        def start(*config, **settings):
            server = RedisServer(tmp_path_factory.mktemp("redis"), *config, **settings)
            cleanup.callback(server.kill)
            server.up()
            return server

        yield start


@pytest.fixture
def background():
    with ThreadPoolExecutor() as pool:
        yield pool


def run(proxy, *words):
    return proxy.post(json.dumps(words)).text


def as_tenant(proxy, name):
    return proxy.post(headers={"X-Tenant": name})


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ("url: 'redis://h', kind: cluster", "does not support Redis Cluster"),
        ("url: 'redis://h', kind: failover", "is required with kind: failover"),
        ("url: 'http://:hunter22@h'", "must start with redis://"),
        ("url: 'redis://:hunter22@h/first'", "must be a database number"),
        ("url: 'redis://:hunter22@h?db=1'", "reads no options"),
        ("url: 'redis://:hunter22%@h'", "as %25"),
        ("url: 'redis://h:port'", "a host and a port"),
        ("url: 'redis://h', operator: scard", "does not support this Bento field"),
    ],
)
def test_lint_names_what_is_wrong_and_no_password(eddy, fields, problem):
    done = eddy.lint("pipeline: {processors: [{redis: {command: get, " + fields + "}}]}")
    assert done.returncode == 1
    assert problem in done.stderr
    assert "hunter22" not in done.stderr


def test_lint_refuses_a_command_that_holds_the_connection(eddy):
    done = eddy.lint("pipeline: {processors: [{redis: {url: 'redis://h', command: BLPOP}}]}")
    assert "a connection that all messages share" in done.stderr


def test_a_route_counts_each_key_of_a_local_resource(eddy):
    config = """
        input: {http_server: {rate_limit: {resource: own, key: 'header("X-Tenant")'%s}}}
        output: {drop: {}}
        rate_limit_resources: [{label: own, local: {count: 1, interval: 1h}}]
    """
    proxy = eddy(config % "")
    assert [as_tenant(proxy, name).status for name in "aab"] == [200, 429, 200]
    assert "the resource has the count" in eddy.lint(config % ", count: 2").stderr


def test_a_server_that_is_not_redis_fails_temporarily(eddy, upstream, background):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        proxy = eddy(DEDUPE, REDIS=f"redis://127.0.0.1:{listener.getsockname()[1]}")
        asked = background.submit(proxy.post, "one")
        with listener.accept()[0] as peer:
            peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            assert_problem(asked.result(), 503)
    assert "does not speak Redis's protocol" in proxy.await_log("Redis is down")["error"]
    assert upstream.bodies == []


@needs_redis
class TestProcessor:
    def test_replies_keep_their_types(self, eddy, redis):
        proxy = eddy(COMMAND, REDIS=redis.url)
        redis.client().set("theirs", "é")
        assert run(proxy, "incrby", "n", 5) == "5"
        assert run(proxy, "rpush", "list", "a b\r\nDEL n", 1.5, True, None, {"a": 1}) == "5"
        assert redis.client().lrange("list", 0, -1) == [
            b"a b\r\nDEL n",
            b"1.5",
            b"1",
            b"",
            b'{"a":1}',
        ]
        assert json.loads(run(proxy, "mget", "n", "absent", "theirs")) == ["5", None, "é"]
        assert run(proxy, "get", "absent") == "failed: redis: nil"
        redis.client().set("binary", b"\xff\x00")
        assert proxy.post('["get", "binary"]').body == b"\xff\x00"

    def test_a_bad_command_fails_alone_and_stays_out_of_the_log(self, eddy, redis):
        proxy = eddy(COMMAND, REDIS=redis.url, threads=1)
        assert "unknown command" in run(proxy, "nonsense", "private-text")
        for words in (["subscribe", "c"], ["SELECT", 1], ["xread", "block", 0, "streams", "s", 0]):
            assert "all messages share" in run(proxy, *words)
        assert run(proxy, "ping") == '"PONG"'
        assert "private-text" not in proxy.log

    def test_concurrent_callers_get_their_own_replies_on_a_connection_per_shard(self, eddy, redis):
        proxy = eddy(COMMAND, REDIS=redis.url)
        observer = redis.client()
        before = observer.info()["total_connections_received"]
        texts = [str(n) * (3_000_000 if n == 7 else n + 1) for n in range(24)]
        assert in_parallel(24, lambda n: json.loads(run(proxy, "echo", texts[n]))) == texts
        assert observer.info()["total_connections_received"] - before <= 2

    def test_a_huge_reply_fails_without_taking_redis_for_down(self, eddy, redis):
        proxy = eddy(COMMAND, REDIS=redis.url, threads=1)
        redis.client().setrange("huge", 65 << 20, "x")
        assert run(proxy, "get", "huge") == "failed: a reply is larger than 64 MiB"
        assert run(proxy, "del", "huge") == "1"
        assert "Redis is down" not in proxy.log

    def test_a_command_that_may_have_run_is_not_retried(self, eddy, redis):
        fields = "pipeline.processors.0.redis."
        changes = {
            fields + "retries": 100,
            fields + "retry_period": "10ms",
            fields + "timeout": "1s",
        }
        proxy = eddy(COMMAND, changes, REDIS=redis.url, threads=1)
        assert run(proxy, "ping") == '"PONG"'
        with redis.frozen():
            assert run(proxy, "incr", "n") == "failed: Redis did not answer in time"
        # This one meets the open circuit breaker first, and is retried.
        assert run(proxy, "get", "n") == '"1"'

    def test_a_reload_closes_the_old_connections(self, eddy, redis):
        proxy = eddy(COMMAND, REDIS=redis.url, threads=1)
        observer = redis.client()
        for _ in range(3):
            assert run(proxy, "echo", "a") == '"a"'
            assert proxy.reload() is None
        eventually(lambda: all(c["cmd"] != "echo" for c in observer.client_list()), "no clients")


@needs_redis
class TestCache:
    def test_operators_share_items_with_other_clients(self, eddy, redis):
        def operator(name):
            step = "cache: {resource: c, operator: %s, key: '${! content() }', value: ours}"
            return eddy(CACHE % (step % name), REDIS=redis.url)

        items = redis.client(db=3)
        items.set("p:theirs", "hello")
        getter, adder = operator("get"), operator("add")
        assert getter.post("theirs").text == "hello"
        assert "key does not exist" in getter.post("absent").text
        assert "key already exists" in adder.post("theirs").text
        assert adder.post("added").text == "added"
        operator("set").post("set")
        operator("delete").post("theirs")
        assert items.mget("p:added", "p:set", "p:theirs") == [b"ours", b"ours", None]
        assert all(3000 < items.ttl(key) <= 3600 for key in ("p:added", "p:set"))

    def test_a_mapping_can_use_it(self, eddy, redis):
        mapping = (
            """mapping: 'root = [cache_add("c", "k", content()), cache_get("c", "k").string()]'"""
        )
        proxy = eddy(CACHE % mapping, REDIS=redis.url)
        assert proxy.post("one").text == '[null,"one"]'
        assert "key already exists" in proxy.post("two").text
        assert redis.client(db=3).get("p:k") == b"one"

    def test_replicas_share_cached_results(self, eddy, redis):
        step = "cached: {cache: c, key: '${! content() }', processors: [mapping: root = uuid_v4()]}"
        one, two = (eddy(CACHE % step, REDIS=redis.url) for _ in range(2))
        assert one.post("a").text == two.post("a").text != two.post("b").text

    def test_a_unit_test_can_use_it(self, eddy, redis):
        config = eddy.write(
            """
            pipeline: {processors: [{dedupe: {cache: c, key: '${! content() }'}}]}
            cache_resources: [{label: c, redis: {url: "${REDIS}"}}]
            tests:
              - name: drops a repeat
                target_processors: /pipeline/processors
                input_batches: [[{content: a}], [{content: a}]]
                output_batches: [[{content_equals: a}]]
            """
        )
        done = eddy.command("test", config, REDIS=redis.url)
        assert done.returncode == 0, done.stdout + done.stderr
        assert len(redis.client().keys()) == 1


@needs_redis
class TestDedupe:
    def test_concurrent_duplicates_on_two_replicas_are_delivered_once(self, eddy, redis, upstream):
        replicas = [eddy(DEDUPE, REDIS=redis.url) for _ in range(2)]
        keys = [f"{n:02}" for n in range(25)]
        statuses = in_parallel(8, lambda n: {replicas[n % 2].post(key).status for key in keys})
        assert statuses == [{200}] * 8
        assert sorted(upstream.bodies) == keys
        assert redis.client().get("seen:07") == b"t"

    @pytest.mark.parametrize(("first_status", "deliveries"), [(200, 1), (500, 2)])
    def test_a_duplicate_waits_for_the_other_replica(
        self, eddy, redis, upstream, background, first_status, deliveries
    ):
        one, two = (eddy(DEDUPE, REDIS=redis.url) for _ in range(2))
        upstream.answer(Reply(first_status), Reply(200))
        upstream.hold()
        first = background.submit(one.post, "a")
        upstream.await_requests(1)
        second = background.submit(two.post, "a")
        assert stays(lambda: not second.done() and len(upstream.bodies) == 1)
        upstream.release()
        assert (first.result().status == 200) == (first_status == 200)
        assert second.result().status == 200
        assert upstream.bodies == ["a"] * deliveries

    def test_a_lease_is_renewed_until_its_replica_is_killed(self, eddy, redis, upstream):
        one, two = (eddy(DEDUPE, REDIS=redis.url, LEASE="2s") for _ in range(2))
        upstream.hold()
        with one.begin("a"):
            upstream.await_requests(1)
            items, seen = redis.client(), []

            def renewed():
                seen.append(items.pttl("seen:a"))
                return len(seen) > 1 and seen[-1] > seen[-2]

            eventually(renewed, "a renewal")
            one.process.send_signal(signal.SIGKILL)
            one.wait()
        upstream.release()
        assert two.post("a").status == 200
        assert upstream.bodies == ["a", "a"]

    def test_a_caller_that_hangs_up_frees_its_key(self, eddy, redis, upstream):
        proxy = eddy(DEDUPE, REDIS=redis.url)
        upstream.hold()
        caller = proxy.begin("a")
        upstream.await_requests(1)
        assert redis.client().exists("seen:a")
        caller.hang_up()
        eventually(lambda: '"499"' in proxy.get("/metrics").text, "the hang-up")
        upstream.release()
        eventually(lambda: not redis.client().exists("seen:a"), "the key to be free")

    def test_it_fails_temporarily_while_redis_is_down(self, eddy, redis, upstream, background):
        proxy = eddy(DEDUPE, REDIS=redis.url)
        upstream.hold()
        in_flight = background.submit(proxy.post, "before")
        upstream.await_requests(1)
        redis.down()
        upstream.release()
        assert in_flight.result().status == 200
        assert_problem(proxy.post("during"), 503)
        proxy.await_log("Redis is down")
        assert proxy.metrics()("eddy_service_down", service="redis", label="seen") == 1
        assert proxy.is_ready()
        redis.up()
        eventually(lambda: proxy.post("during").status == 200, "recovery")
        proxy.await_log("Redis is up")
        eventually(lambda: redis.client().get("seen:before") == b"t", "the late key")
        assert upstream.bodies == ["before", "during"]

    @pytest.mark.parametrize("trouble", ["restart", "freeze"])
    def test_trouble_under_load_loses_nothing(self, eddy, redis, upstream, background, trouble):
        replicas = [eddy(DEDUPE, REDIS=redis.url, LEASE="1s", TIMEOUT="500ms") for _ in range(2)]
        refused, sent, finished = [], set(), []

        def send(caller):
            for key in map(str, range(20_000)):
                while replicas[caller % 2].post(key).status != 200 and len(finished) < 2:
                    refused.append(key)
                if finished:
                    return
                sent.add(key)

        callers = background.submit(in_parallel, 4, send)
        try:
            upstream.await_requests(10)
            with ExitStack() as outage:
                if trouble == "freeze":
                    outage.enter_context(redis.frozen())
                else:
                    redis.kill()
                    outage.callback(redis.up)
                eventually(lambda: len(refused) > 20, "refusals")
                assert all(replica.get("/ping").status == 200 for replica in replicas)
            so_far = len(sent)
            eventually(lambda: len(sent) > so_far + 10, "recovery")
        finally:
            finished += [True, True]
        callers.result()
        assert sent <= set(upstream.bodies)

    def test_a_master_that_becomes_a_replica_is_an_outage(self, eddy, start_server, upstream):
        server = start_server()
        proxy = eddy(DEDUPE, REDIS=server.url)
        assert proxy.post("a").status == 200
        server.client().slaveof("127.0.0.1", free_port())
        assert_problem(proxy.post("b"), 503)
        server.client().slaveof()
        eventually(lambda: proxy.post("b").status == 200, "recovery")
        assert upstream.bodies == ["a", "b"]

    def test_an_input_waits_for_redis(self, eddy, redis, upstream):
        redis.down()
        config = DEDUPE.replace("http_server: {timeout: 20s}", "stdin: {}")
        proxy = eddy(config, REDIS=redis.url)
        proxy.feed("a\nb\na\nc\n")
        proxy.await_log("Redis is down")
        redis.up()
        proxy.end_input()
        assert proxy.wait() == 0
        assert upstream.bodies == ["a", "b", "c"]


@needs_redis
class TestRateLimit:
    def test_two_replicas_admit_one_count_for_each_key(self, eddy, redis):
        replicas = [eddy(LIMIT, REDIS=redis.url) for _ in range(2)]
        statuses = in_parallel(30, lambda n: as_tenant(replicas[n % 2], "secret-name").status)
        assert sorted(statuses) == [200] * 10 + [429] * 20
        other = as_tenant(replicas[0], "other")
        assert (other.status, other.headers["RateLimit"]) == (200, '"default";r=9;t=3600')
        assert not redis.client().keys("*secret-name*")

    def test_the_counter_is_the_one_that_bento_keeps(self, eddy, redis):
        proxy = eddy(LIMIT, {"input.http_server.rate_limit": "shared"}, REDIS=redis.url)
        redis.client().set("limit", 9, ex=600)
        assert proxy.post().status == 200
        refused = proxy.post()
        assert refused.status == 429
        assert 500 < int(refused.headers["Retry-After"]) <= 600
        assert redis.client().get("limit") == b"11"

    def test_the_processor_waits_for_the_next_interval(self, eddy, redis, background):
        proxy = eddy(
            """
            input: {http_server: {timeout: 20s}}
            pipeline: {processors: [{rate_limit: {resource: r}}]}
            output: {drop: {}}
            rate_limit_resources:
              - {label: r, redis: {url: "${REDIS}", key: r, count: 2, interval: 200ms}}
            """,
            REDIS=redis.url,
        )
        assert in_parallel(6, lambda _: proxy.post().status) == [200] * 6
        redis.client().set("r", 2, ex=600)
        with proxy.begin():
            eventually(lambda: redis.client().get("r") == b"3", "one refusal")
            assert stays(lambda: redis.client().get("r") == b"3")

    def test_it_counts_locally_while_redis_is_frozen(self, eddy, redis):
        proxy = eddy(LIMIT, REDIS=redis.url, TIMEOUT="500ms")
        with redis.frozen():
            assert [as_tenant(proxy, "a").status for _ in range(12)] == [200] * 10 + [429] * 2
            assert proxy.await_log("counts locally")["label"] == "shared"
            assert proxy.is_ready()
        eventually(lambda: as_tenant(proxy, "a").status == 200, "the shared count")
        proxy.await_log("is shared again")


@needs_redis
def test_the_example_shares_a_limit_and_duplicates(eddy, redis, upstream):
    config = ROOT / "configs/shared_limits.yaml"
    replicas = [eddy(config, REDIS_URL=redis.url) for _ in range(2)]
    statuses = [replicas[n % 2].post('{"id":1}', "/events").status for n in range(102)]
    assert statuses == [200] * 100 + [429] * 2
    assert len(upstream.bodies) == 1


@needs_redis
def test_a_test_run_leaves_keys_and_counts_to_the_published_pipeline(eddy, redis, upstream):
    host = Host(eddy)
    host.login = host.add_user()
    host.start(REDIS=redis.url)
    config = """
        realtime: true
        input: {webhook: {instance_id: acme, rate_limit: once}}
        pipeline: {processors: [{dedupe: {cache: seen, key: constant}}]}
        output: {http_client: {url: "${UPSTREAM}"}}
        cache_resources: [{label: seen, redis: {url: "${REDIS}"}}]
        rate_limit_resources:
          - {label: once, redis: {url: "${REDIS}", key: n, count: 1, interval: 1h}}
    """
    host.publish("leads", config)
    assert [host.hook("leads", {}).status for _ in range(2)] == [200, 429]
    assert len(upstream.bodies) == 2


@needs_redis
def test_the_documented_permissions_are_enough(eddy, start_server, upstream):
    server = start_server("user app on >pw ~events:* +get +set +del +eval +pexpire +incr +pttl")
    url = server.url.replace("//", "//app:pw@")
    proxy = eddy(ROOT / "configs/shared_limits.yaml", REDIS_URL=url)
    assert [proxy.post('{"id":1}', "/events").status for _ in range(2)] == [200, 200]
    assert len(upstream.bodies) == 1
    assert "level=warn" not in proxy.log
    assert "level=error" not in proxy.log


@needs_redis
def test_passwords_users_and_tls(eddy, start_server, authority, other_authority):
    identity, tls_port = authority.issue(), free_port()
    server = start_server(
        "requirepass first-secret",
        "user app on >p@ss/word ~* +get +set +select",
        f"tls-port {tls_port}",
        f"tls-cert-file {identity.cert}",
        f"tls-key-file {identity.key}",
        "tls-auth-clients no",
    )
    large = "x" * 300_000
    server.client(password="first-secret", db=2).set("k", large)

    def get(url, trusted=None):
        roots = (
            {"pipeline.processors.0.redis.tls.root_cas_file": str(trusted.cert)} if trusted else {}
        )
        proxy = eddy(COMMAND, roots, REDIS=url)
        answer = run(proxy, "get", "k")
        assert "-secret" not in proxy.log + answer
        return answer

    plain, secure = f"127.0.0.1:{server.port}/2", f"127.0.0.1:{tls_port}/2"
    assert get(f"redis://:first-secret@{plain}") == f'"{large}"'
    assert get(f"rediss://app:p%40ss%2Fword@{secure}", authority) == f'"{large}"'
    assert "WRONGPASS" in get(f"redis://:other-secret@{plain}")
    assert "NOAUTH" in get(f"redis://{plain}")
    assert "TLS handshake failed" in get(f"rediss://:first-secret@{secure}", other_authority)


@needs_redis
def test_sentinel_leads_to_the_new_master(eddy, start_server):
    master = start_server("requirepass pw")
    replica = start_server("requirepass pw", "masterauth pw", f"replicaof 127.0.0.1 {master.port}")
    primary, copy = master.client(password="pw"), replica.client(password="pw")
    eventually(lambda: copy.info()["master_link_status"] == "up", "replication")
    sentinel = start_server("sentinel auth-pass eddy pw", sentinel=str(master.port))
    stopped = f"redis://127.0.0.1:{free_port()}"
    fields = "pipeline.processors.0.redis."
    proxy = eddy(
        COMMAND,
        {fields + "kind": "failover", fields + "master": "eddy"},
        REDIS=f"{stopped},redis://:pw@127.0.0.1:{sentinel.port}",
    )
    assert run(proxy, "set", "k", "old") == '"OK"'
    assert primary.get("k") == b"old"

    def knows_replica():
        found = sentinel.client().sentinel_slaves("eddy")
        return found and found[0]["master-link-status"] == "ok"

    eventually(knows_replica, "Sentinel to find the replica", timeout=60)
    master.kill()
    eventually(lambda: run(proxy, "set", "k", "new") == '"OK"', "a failover", timeout=60)
    assert copy.get("k") == b"new"


@needs_redis
def test_an_outage_shows_in_metrics_and_ends_there_without_traffic(eddy, redis):
    def figures():
        now = proxy.metrics()
        return now("eddy_service_down", label="shared"), now("eddy_rate_limit_fallbacks_total")

    proxy = eddy(LIMIT, REDIS=redis.url)
    assert (proxy.post().status, figures()) == (200, (0, 0))
    redis.down()
    assert [proxy.post().status for _ in range(3)] == [200] * 3
    assert (figures(), proxy.is_ready()) == ((1, 3), True)
    redis.up()
    eventually(lambda: figures() == (0, 3), "eddy to notice that Redis is back")


@needs_redis
@pytest.mark.parametrize("secure", [False, True])
def test_a_sentinel_with_a_password_of_its_own(eddy, start_server, authority, secure):
    identity, master_port, sentinel_port = authority.issue(), free_port(), free_port()
    tls = [
        f"tls-cert-file {identity.cert}",
        f"tls-key-file {identity.key}",
        f"tls-ca-cert-file {authority.cert}",
    ]
    master = start_server("requirepass master-secret", f"tls-port {master_port}", *tls)
    sentinel = start_server(
        "requirepass sentinel-secret",
        "sentinel auth-pass eddy master-secret",
        f"tls-port {sentinel_port}",
        f"tls-replication {'yes' if secure else 'no'}",
        *tls,
        sentinel=str(master_port if secure else master.port),
    )
    settings = {"kind": "failover", "master": "eddy"}
    url = f"redis://:master-secret@127.0.0.1:{sentinel_port if secure else sentinel.port}"
    if secure:
        own = identity.files
        settings["tls"] = json.dumps({"root_cas_file": str(authority.cert), "client_certs": [own]})

    def store(**more):
        proxy = eddy(COMMAND, under("pipeline.processors.0.redis", **settings, **more), REDIS=url)
        answer = run(proxy, "set", "k", "v")
        assert "-secret" not in proxy.log + answer
        return answer

    assert "WRONGPASS" in store()
    assert "WRONGPASS" in store(sentinel_password="wrong-secret")
    assert store(sentinel_password="sentinel-secret") == '"OK"'
    assert master.client(password="master-secret").get("k") == b"v"


@pytest.mark.parametrize(
    ("tls", "cause"),
    [
        ({"root_cas_file": "empty.pem"}, "root CAs: empty.pem is empty"),
        (
            {"root_cas": "junk", "client_certs": [{"cert_file": "a", "key_file": "b"}]},
            "root CAs: expected certificates in PEM",
        ),
        (
            {"root_cas_file": "a", "client_certs": [{"cert": "junk", "key_file": "b"}]},
            "client_certs: expected certificates in PEM",
        ),
    ],
)
def test_lint_parses_each_certificate_that_it_can_read(eddy, tls, cause):
    (eddy.folder / "empty.pem").touch()
    cache = {"label": "seen", "redis": {"url": "redis://127.0.0.1:1", "tls": tls}}
    config = {"input": {"stdin": {}}, "output": {"drop": {}}, "cache_resources": [cache]}
    linted = eddy.lint(json.dumps(config))
    assert linted.returncode == 1
    assert cause in linted.stdout + linted.stderr
