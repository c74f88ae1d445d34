"""A real Redis, or a Sentinel, with redis-py as its other client."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from harness.scripted_server import ScriptedServer

needs_redis = pytest.mark.skipif(
    not os.environ.get("EDDY_REAL_SERVERS"), reason="needs scripts/test --servers"
)


class RedisServer(ScriptedServer):
    def __init__(self, folder: Path, *config: str, **settings: str) -> None:
        super().__init__("redis", folder, config="\n".join(config), **settings)
        self.url = f"redis://127.0.0.1:{self.port}"

    def client(self, **options: Any) -> Any:
        import redis  # type: ignore[import-untyped, import-not-found, unused-ignore]

        return redis.Redis("127.0.0.1", self.port, socket_timeout=20, **options)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[RedisServer]:
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.down()


@pytest.fixture
def redis(shared_server: RedisServer) -> RedisServer:
    """An empty Redis. A module that uses it also needs `shared_server`."""
    shared_server.up()
    shared_server.client().flushall()
    return shared_server
