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
          max_in_flight: ${MAX_CALLERS}

      - http_client:
          url: http://127.0.0.1:${UPSTREAM_PORT}/post
          propagate_response: true
          max_in_flight: ${MAX_CALLERS}
          transport:
            max_idle_connections: ${MAX_CALLERS}
