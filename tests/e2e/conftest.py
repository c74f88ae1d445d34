"""The fixtures.

`eddy(CONFIG)` starts a pipeline. A config finds the other fixtures of its test through
${UPSTREAM}, ${SECOND_UPSTREAM}, ${KAFKA} and ${TOPIC}.
"""

import os
import uuid
from contextlib import closing

import pytest

pytest.register_assert_rewrite("harness")

from harness import BINARY, Authority, Client, Launcher, Upstream  # noqa: E402
from harness.http2 import Http2Upstream  # noqa: E402
from harness.kafka import RealKafka  # noqa: E402
from harness.mock_kafka import MockKafka  # noqa: E402
from harness.system import is_sanitized  # noqa: E402


# First, since pytest-xdist reads the groups in this same hook.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Keeps the tests of the real broker on one worker, so that it is started once."""
    if not config.pluginmanager.hasplugin("xdist"):
        return
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if parameters.get("kafka") == "real":
            item.add_marker(pytest.mark.xdist_group("real_kafka"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("measures_memory") and is_sanitized(BINARY):
        pytest.skip("a sanitizer's own memory drowns eddy's")


@pytest.fixture
def eddy(request, tmp_path):
    if not BINARY.exists():
        pytest.exit(f"{BINARY} does not exist: run scripts/test, or set EDDY_BIN", returncode=1)

    def used(*names):
        # These fixtures are set up before eddy, so that they are torn down after it.
        return {n: request.getfixturevalue(n) for n in names if n in request.fixturenames}

    upstreams = used("upstream", "second_upstream")
    variables = {name.upper(): upstream.url for name, upstream in upstreams.items()}
    for cluster in used("kafka", "mock_kafka").values():
        variables |= {"KAFKA": cluster.bootstrap, "TOPIC": cluster.topic}

    with closing(Launcher(tmp_path, variables)) as launcher:
        yield launcher
        for upstream in upstreams.values():
            upstream.release()


@pytest.fixture(params=["HTTP/1.1", "HTTP/2"])
def http_version(request, monkeypatch):
    """Runs a test once with each version, for the requests that need no `connect`."""
    monkeypatch.setattr(Client, "speaks_http2", request.param == "HTTP/2")
    return request.param


@pytest.fixture
def upstream():
    with closing(Upstream()) as server:
        yield server


@pytest.fixture
def second_upstream():
    with closing(Upstream()) as server:
        yield server


@pytest.fixture
def http2_upstream():
    with closing(Http2Upstream()) as server:
        yield server


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"), "trusted-ca")


@pytest.fixture(scope="session")
def other_authority(tmp_path_factory):
    """A certificate authority that nothing is configured to trust."""
    return Authority(tmp_path_factory.mktemp("authority"), "other-ca")


@pytest.fixture(params=["mock", "real"] if os.environ.get("EDDY_REAL_KAFKA") else ["mock"])
def kafka(request):
    """A cluster with an empty topic: the mock, and under `scripts/test --kafka` a real one too."""
    if request.param == "mock":
        return request.getfixturevalue("mock_kafka")
    cluster = request.getfixturevalue("real_kafka")
    cluster.up()
    cluster.use_topic(f"test-{uuid.uuid4().hex}")
    return cluster


@pytest.fixture
def mock_kafka():
    """For faults that only the mock can inject."""
    with closing(MockKafka()) as cluster:
        cluster.use_topic("test")
        yield cluster


@pytest.fixture(scope="session")
def real_kafka(tmp_path_factory):
    cluster = RealKafka(tmp_path_factory.mktemp("kafka"))
    yield cluster
    cluster.down()
