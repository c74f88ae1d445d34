http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

output:
  kafka_franz:
    seed_brokers: ["${KAFKA}"]
    topic: ${TOPIC}
    max_in_flight: 64
    batching: {count: 32, period: 2ms}
