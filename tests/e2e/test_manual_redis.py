"""The manual's configs for Redis and for idempotency keys."""

import json

import manual_reader
from harness import assert_problem, redis_server
from harness.redis_server import needs_redis
from manual import covers

reader = manual_reader.reader
redis, shared_server = redis_server.redis, redis_server.shared_server

DEFAULT_URL = "redis://127.0.0.1:6379"


@needs_redis
@covers("redis.md", "config")
def test_events_are_limited_and_delivered_once(reader, upstream, redis, config):
    proxy = reader.start(config.replace(DEFAULT_URL, "${REDIS}"), REDIS=redis.url)
    statuses = [proxy.post('{"id":1}', "/events").status for _ in range(101)]
    assert statuses == [200] * 100 + [429]
    assert len(upstream.bodies) == 1


@needs_redis
@covers("redis.md#the-processor", "config")
def test_the_processor_keeps_a_total(reader, redis, config):
    proxy = reader.start(config.replace(DEFAULT_URL, "${REDIS}"), REDIS=redis.url)
    answers = [proxy.post('{"user":"ada","points":3}').text for _ in range(2)]
    assert [json.loads(answer)["total"] for answer in answers] == [3, 6]


@covers("guards.md#idempotency-keys", "config")
def test_a_payment_is_made_once(reader, upstream, config):
    proxy = reader.start(config)
    answers = [proxy.post("pay", "/payments", {"Idempotency-Key": "k"}).text for _ in range(2)]
    assert answers == ["up:pay"] * 2
    assert upstream.bodies == ["pay"]
    assert_problem(proxy.post("pay", "/payments"), 400)
