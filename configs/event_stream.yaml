# Relays server-sent events as they arrive, from a service that can be silent for a long time.
http:
  address: 127.0.0.1:4195

limits:
  stream_timeout: 1h # idle timeout: the longest allowed gap between events

input:
  http_server:
    address: 127.0.0.1:8080
    path: /events
    allowed_verbs: [GET]
    timeout: 10s # covers only the wait for the response headers

output:
  http_client:
    url: http://127.0.0.1:9000
    forward_request: true
    propagate_response: true
    # Each caller holds one connection to the service. Callers beyond this limit get 503 at once.
    max_in_flight: 5000
    max_queued: 0
