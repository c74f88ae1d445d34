"""How long a connection to an upstream is kept."""

import time

import pytest

from gateways import client
from harness import Reply, eventually
from pipelines import PROXY


@pytest.mark.parametrize(
    ("keep_alive", "fields", "connections"),
    [
        ("timeout=1", {}, 2),
        ("max=100, Timeout = 1", {}, 2),
        ("timeout=60", {"idle_timeout": "1s"}, 2),
        ("timeout=60", {}, 1),
        ("timeout=soon", {}, 1),
    ],
)
def test_a_connection_is_retired_in_time(eddy, upstream, keep_alive, fields, connections):
    upstream.answer(Reply(headers={"Keep-Alive": keep_alive}))
    caller = eddy(PROXY, client(**fields)).connect()
    assert caller.post().status == 200
    time.sleep(1)
    assert caller.post().status == 200
    assert len(upstream.used_connections) == connections


def test_an_expired_connection_is_closed_without_another_request(eddy, upstream):
    proxy = eddy(PROXY, client(idle_timeout="100ms"))
    assert proxy.post().status == 200
    (connection,) = upstream.used_connections
    eventually(lambda: connection.fileno() == -1, "the connection to end")
