http:
  address: 127.0.0.1:${PORT}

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

      - http_client:
          url: http://127.0.0.1:${UPSTREAM_PORT}/post
          propagate_response: true
