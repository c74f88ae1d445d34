"""Bounds on what a request allocates. Unlike its time, that is the same on any machine."""

import sys

import pytest

from gateways import GATEWAY
from harness import BINARY, ROOT
from pipelines import PROXY, PROXY_WITH_ARCHIVE, mapped

COUNTER = BINARY.parent / "tests/liballocation_counter.so"
ORDER = (ROOT / "bench/data/order.json").read_bytes()
MAPPING = mapped((ROOT / "bench/data/order.blobl").read_text())
REQUESTS = 200

pytestmark = pytest.mark.skipif(
    BINARY.parent.name != "release", reason="needs the release build and its counter"
)


def allocations_a_request(eddy, config):
    count = eddy.folder / "allocations"
    count.write_bytes(bytes(8))
    proxy = eddy(config, threads=1, LD_PRELOAD=COUNTER, ALLOCATIONS_FILE=count)
    caller = proxy.connect()

    def total_after(requests):
        for _ in range(requests):
            assert caller.post(ORDER, headers={"Content-Type": "application/json"}).status == 200
        return int.from_bytes(count.read_bytes(), sys.byteorder)

    warm = total_after(20)
    return (total_after(REQUESTS) - warm) / REQUESTS


@pytest.mark.parametrize(
    ("config", "most"), [(PROXY, 14), (GATEWAY, 15), (MAPPING, 78)], ids=["plain", "forward", "map"]
)
def test_a_request_allocates_little(eddy, upstream, config, most):
    assert 1 < allocations_a_request(eddy, config) <= most


def test_a_request_with_a_copy_in_kafka_allocates_little(eddy, upstream, mock_kafka):
    assert 1 < allocations_a_request(eddy, PROXY_WITH_ARCHIVE) <= 42
