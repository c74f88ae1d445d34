"""The real servers that cases of the `backends` suite use, and what those have stored."""

import json
import tempfile
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

import schemas
from errors import BenchmarkError
from harness import Client
from harness.postgres import Postgres
from harness.redis_server import RedisServer
from harness.s3 import BUCKET, KEY_ID, SECRET, RealS3
from harness.scripted_server import ScriptedServer
from harness.system import HOST
from order_formats import AVRO_SCHEMA, SCHEMA_ID

CUSTOMERS = [{"id": n, "name": f"Customer {n}", "country": "US"} for n in range(1, 101)]


class Backends:
    """Starts each server when a config first names it. `stack` stops them."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack

    def variables(self, named: Collection[str]) -> dict[str, str]:
        known: dict[str, Callable[[], str]] = {
            "REDIS": lambda: self._redis.url,
            "POSTGRES": lambda: self._postgres.dsn + "?sslmode=disable",
            "S3": lambda: self._s3.url,
            "S3_KEY_ID": lambda: KEY_ID,
            "S3_SECRET": lambda: SECRET,
            "S3_BUCKET": lambda: BUCKET,
            "REGISTRY": lambda: self._registry_url,
        }
        return {name: known[name]() for name in named if name in known}

    # Each of these says whether a case has stored what `count` requests with this body should.

    def has_keys(self, case: str, _: bytes, count: int) -> bool:
        return len(self._redis.client().keys(f"{case}:*")) == count

    def has_counted(self, case: str, _: bytes, count: int) -> bool:
        return bool(self._redis.client().get(case) == str(count).encode())

    def has_value(self, case: str, body: bytes, _: int) -> bool:
        return bool(self._redis.client().get(case) == body)

    def has_rows(self, case: str, body: bytes, count: int) -> bool:
        query = "SELECT body = %s, count(*) FROM orders WHERE writer = %s GROUP BY 1"
        return self._postgres.sql(query, body.decode(), case) == [(True, count)]

    def has_objects(self, case: str, body: bytes, count: int) -> bool:
        self._s3.prefix = f"{case}/"
        keys = self._s3.listed()
        return len(keys) == count and all(self._s3.read(key) == body for key in keys[::100])

    def _folder(self) -> Path:
        return Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="eddy-bench-")))

    def _start(self, server: ScriptedServer) -> None:
        self._stack.callback(server.kill)
        server.up()

    @cached_property
    def _redis(self) -> RedisServer:
        server = RedisServer(self._folder(), "appendonly no", 'save ""')
        self._start(server)
        return server

    @cached_property
    def _postgres(self) -> Postgres:
        server = self._stack.enter_context(closing(Postgres()))
        server.up()
        server.sql("CREATE TABLE orders (writer text, body text)")
        server.sql("CREATE TABLE customers (id int PRIMARY KEY, name text, country text)")
        server.sql(
            "INSERT INTO customers SELECT * FROM json_populate_recordset(NULL::customers, %s)",
            json.dumps(CUSTOMERS),
        )
        return server

    @cached_property
    def _s3(self) -> RealS3:
        server = RealS3(self._folder())
        self._start(server)
        server.use_new_prefix()
        return server

    @cached_property
    def _registry_url(self) -> str:
        server, api = ScriptedServer("registry", self._folder()), "/apis/ccompat/v6"
        self._start(server)
        answer = Client(server.port).post(
            json.dumps(schemas.registration(AVRO_SCHEMA)),
            f"{api}/subjects/orders/versions",
            {"Content-Type": "application/json"},
        )
        if answer.json() != {"id": SCHEMA_ID}:
            raise BenchmarkError(f"the registry answered {answer.text}")
        return f"http://{HOST}:{server.port}{api}"
