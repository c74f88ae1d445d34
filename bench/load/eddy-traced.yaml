http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

output:
  http_client:
    url: http://127.0.0.1:${UPSTREAM_PORT}/post
    propagate_response: true

# The upstream stands in for the collector too.
tracer:
  open_telemetry_collector:
    http: [{address: "127.0.0.1:${UPSTREAM_PORT}"}]
    sampling: {enabled: true, ratio: 0.01}
