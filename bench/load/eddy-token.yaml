realtime: true

http:
  address: 127.0.0.1:${PORT}

input:
  webhook:
    path: /post
    instance_id: bench

output:
  http_client:
    url: http://127.0.0.1:${UPSTREAM_PORT}/post
    propagate_response: true
