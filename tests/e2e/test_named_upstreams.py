"""The top-level `upstreams`: weights, hashing, names, ejection and one shared pool."""

import re
from collections import Counter
from contextlib import closing

import pytest

from harness import Reply, eventually
from harness.name_server import NameServer
from route_configs import routed

BOTH = ["${UPSTREAM}", "${SECOND_UPSTREAM}"]


def balanced(eddy, upstream, second_upstream, **fields):
    upstream.answer(Reply(body="one"))
    second_upstream.answer(Reply(body="two"))
    return eddy(routed({"proxy": "pool"}, upstreams={"pool": {"servers": BOTH} | fields}))


@pytest.mark.usefixtures("http_version")
def test_calls_are_shared_by_weight(eddy, upstream, second_upstream):
    servers = [BOTH[0], {"url": BOTH[1], "weight": 3}]
    proxy = balanced(eddy, upstream, second_upstream, servers=servers)
    assert Counter(proxy.get("/x").text for _ in range(40)) == {"one": 10, "two": 30}


@pytest.mark.usefixtures("http_version")
def test_a_key_stays_with_its_server_and_returns_after_an_outage(eddy, upstream, second_upstream):
    proxy = balanced(eddy, upstream, second_upstream, hash_on='cookie("sid")')

    def placement():
        return [proxy.get("/x", {"Cookie": f"sid={n}"}).text for n in range(40)]

    before = placement()
    assert set(before) == {"one", "two"}
    assert placement() == before
    assert {proxy.get("/x").text for _ in range(4)} == {"one", "two"}
    second_upstream.stop()
    assert set(placement()) == {"one"}
    second_upstream.start()
    eventually(lambda: placement() == before, "the keys to return")


@pytest.mark.usefixtures("http_version")
def test_ejection_has_thresholds(eddy, upstream, second_upstream):
    proxy = balanced(eddy, upstream, second_upstream, ejection={"failures": 2, "duration": "1h"})
    second_upstream.answer(Reply(500))
    assert Counter(proxy.get("/x").status for _ in range(20)) == {200: 18, 500: 2}
    assert proxy.await_log("keeps failing")["label"] == "pool"


@pytest.mark.usefixtures("http_version")
def test_routes_and_processors_share_one_pool(eddy, upstream):
    call = {"http": {"url": "http://pool/check", "upstream": "pool"}}
    routes = [
        {"path": "/a", "proxy": "pool"},
        {"path": "/b", "processors": [call], "proxy": "pool"},
    ]
    proxy = eddy(routed(*routes, upstreams={"pool": {"servers": BOTH[:1]}}), threads=1)
    assert [proxy.post("x", path).text for path in ("/a", "/b")] == ["up:x", "up:up:x"]
    assert len(upstream.used_connections) == 1


@pytest.mark.usefixtures("http_version")
def test_each_address_of_a_name_is_a_server(eddy, upstream):
    with closing(NameServer()) as names:
        names.known.add("users.test")
        host = f"users.test:{upstream.port}"
        pool = {"servers": [f"http://{host}"], "dns_servers": [names.address]}
        proxy = eddy(routed({"proxy": "pool"}, upstreams={"pool": pool}))
        member = f"http://{host} at 127.0.0.1:{upstream.port}"
        eventually(lambda: member in proxy.get("/metrics").text, "the address")
        assert proxy.get("/x").status == 200
        assert upstream.only_request.headers["Host"] == host


def test_the_servers_follow_the_addresses_of_their_name(eddy, upstream):
    with closing(NameServer()) as names:
        names.known.add("users.test")
        # No call is made while the name has these, so nothing connects to them.
        names.addresses = ["127.0.0.1", "127.0.0.2", "127.0.0.3"]
        url = f"http://users.test:{upstream.port}"
        pool = {"servers": [url], "dns_servers": [names.address]}
        proxy = eddy(routed({"proxy": "pool"}, upstreams={"pool": pool}))

        def servers():
            pattern = r'eddy_upstream_up{.*upstream="\S+ at ([\d.]+):'
            return sorted(re.findall(pattern, proxy.get("/metrics").text))

        eventually(lambda: servers() == names.addresses, "a server for each address")
        names.addresses = ["127.0.0.1"]
        eventually(lambda: servers() == names.addresses, "the others to go", timeout=60)
        assert [proxy.get("/x").status for _ in range(3)] == [200] * 3


def test_a_reload_does_not_forget_a_failed_health_check(eddy, upstream, second_upstream):
    proxy = balanced(eddy, upstream, second_upstream, health_check={"interval": "100ms"})
    second_upstream.answer(Reply(503))
    proxy.await_log_line("upstream fails its health check")
    second_upstream.hold()
    proxy.reload()
    assert [proxy.get("/x").text for _ in range(4)] == ["one"] * 4


@pytest.mark.parametrize(("stuck", "size"), [(1, 30_000), (1, 400_000), (5, 30_000)])
def test_other_routes_backlogs_do_not_fill_the_journal_for_one(
    eddy, upstream, second_upstream, stuck, size
):
    def spooled(path, url):
        return {"path": path, "output": {"spool": {"output": {"http_client": {"url": url + path}}}}}

    second_upstream.stop()
    paths = [f"/stuck{number}" for number in range(stuck)]
    routes = spooled("/well", BOTH[0]), *(spooled(path, BOTH[1]) for path in paths)
    proxy = eddy(routed(*routes, limits={"max_journal_bytes": "1MiB"}))
    for path in paths:
        eventually(lambda path=path: proxy.post("x" * size, path).status == 503, "a full journal")
    assert [proxy.post("y", "/well").status for _ in range(10)] == [200] * 10
    upstream.await_requests(10)
    assert {proxy.post("x", path).status for path in paths} == {503}


def test_a_client_cannot_override_its_upstreams_settings(eddy):
    route = {"proxy": {"upstream": "pool", "idle_timeout": "1s"}}
    done = eddy.lint(routed(route, upstreams={"pool": {"servers": ["http://a"]}}))
    assert "set them under upstreams" in done.stdout + done.stderr
