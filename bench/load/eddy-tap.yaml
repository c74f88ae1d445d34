http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

output:
  tap:
    output:
      http_client:
        url: http://127.0.0.1:${UPSTREAM_PORT}
        forward_request: true
        propagate_response: true
    archive:
      kafka:
        addresses: ["${KAFKA}"]
        topic: ${TOPIC}
        key: ${! request_id() }
