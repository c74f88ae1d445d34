http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

output:
  http_client:
    url: http://127.0.0.1:${UPSTREAM_PORT}/post
    propagate_response: true

logger:
  access_log: {file: access.log}
