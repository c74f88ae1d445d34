# Replicas that share a rate limit and each other's duplicates, through Redis.
#
#   scripts/redis start
#   PORT=8081 eddy run configs/shared_limits.yaml &
#   PORT=8082 eddy run configs/shared_limits.yaml &
#
# Each client may send 100 events a minute, to both ports together. An event reaches the service
# once, whichever replicas get it.
http:
  address: 127.0.0.1:${PORT:8081}

input:
  http_server:
    path: /events
    rate_limit:
      resource: per_client
      key: client_ip()

pipeline:
  processors:
    - dedupe:
        cache: delivered
        key: ${! json("id") }

output:
  http_client:
    url: ${UPSTREAM:http://127.0.0.1:9000}/events

rate_limit_resources:
  - label: per_client
    redis:
      url: ${REDIS_URL:redis://127.0.0.1:6379}
      key: events:limit
      count: 100
      interval: 1m

cache_resources:
  - label: delivered
    redis:
      url: ${REDIS_URL:redis://127.0.0.1:6379}
      prefix: "events:delivered:"
      default_ttl: 24h
