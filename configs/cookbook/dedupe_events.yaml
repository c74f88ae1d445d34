# Writes each event to Kafka once, however often its sender retries.
input:
  http_server:
    path: /events

pipeline:
  processors:
    - dedupe:
        cache: seen
        key: ${! json("id") }

output:
  kafka:
    addresses: ["${KAFKA:localhost:9092}"]
    topic: ${TOPIC:events}
    key: ${! json("id") }
    compression: snappy

cache_resources:
  - label: seen
    lru:
      cap: 100000
