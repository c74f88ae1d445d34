# A reverse proxy for two copies of a service. Bodies stream, and WebSockets pass through.
http:
  address: 127.0.0.1:4195 # /ready and /metrics, on a separate port from proxied requests

input:
  http_server:
    address: 127.0.0.1:8080
    path: /
    allowed_verbs: ["*"]
    timeout: 30s

output:
  http_client:
    url: http://127.0.0.1:9000
    upstreams: [http://127.0.0.1:9000, http://127.0.0.1:9001]
    forward_request: true
    propagate_response: true
