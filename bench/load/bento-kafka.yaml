http:
  address: 127.0.0.1:${PORT}

logger:
  level: "OFF"

input:
  http_server:
    path: /post

output:
  broker:
    pattern: fan_out
    outputs:
      - kafka:
          addresses: ["${KAFKA}"]
          topic: ${TOPIC}
          ack_replicas: true
          batching: {count: 32, period: 2ms}
          max_in_flight: ${MAX_CALLERS}

      - http_client:
          url: http://127.0.0.1:${UPSTREAM_PORT}/post
          propagate_response: true
          # Bento keeps two idle connections to a host, whatever max_idle_connections says. With
          # its default of 64 in flight, it connects anew for most requests.
          max_in_flight: 4
