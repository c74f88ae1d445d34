"""Looking up the names of upstreams, against a name server of the test's own."""

from contextlib import closing

import pytest

from harness import assert_problem, eventually
from harness.name_server import NameServer

BY_NAME = """
    input:
      http_server: {timeout: 1m}
    output:
      http_client:
        url: http://${! content() }:${PORT}/
        dns_servers: ["${DNS}"]
        propagate_response: true
"""


@pytest.fixture
def names():
    with closing(NameServer()) as server:
        yield server


@pytest.fixture
def proxy(eddy, names, upstream):
    return eddy(BY_NAME, PORT=upstream.port, DNS=names.address)


def test_slow_names_delay_no_other(proxy, names):
    names.known.add("healthy.test")
    slow = {f"slow{n}.test" for n in range(32)}
    callers = [proxy.begin(name) for name in slow]
    eventually(lambda: slow <= names.asked, "all slow lookups to be under way at once")
    assert proxy.post("healthy.test").text == "up:healthy.test"
    assert all(caller.is_waiting() for caller in callers)
    for caller in callers:
        caller.hang_up()
    # A call that is still connecting outlives its caller, and would delay a clean shutdown.
    proxy.process.kill()
    proxy.wait()


def test_a_name_that_does_not_exist_is_named_and_may_appear(proxy, names):
    assert_problem(proxy.post("new.test"), 502)
    assert "new.test" in proxy.await_log_line("cannot look up the host")
    names.known.add("new.test")
    eventually(lambda: proxy.post("new.test").status == 200, "the name to be looked up again")


def test_the_hosts_file_needs_no_name_server(proxy, names):
    assert proxy.post("localhost").text == "up:localhost"
    assert names.asked == set()


@pytest.mark.parametrize("server", ["127.0.0.1", "dns.test:53", ":53"])
def test_a_name_server_is_an_address_and_a_port(eddy, server):
    done = eddy.command("lint", eddy.write(BY_NAME), PORT=1, DNS=server)
    assert done.returncode == 1
    assert "an IP address and a port" in done.stdout + done.stderr
