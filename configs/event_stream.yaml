# Relays server-sent events as they arrive, from a service that can be silent for a long time.
http:
  address: 127.0.0.1:4195

limits:
  stream_timeout: 1h # the longest gap between events

input:
  http_server:
    address: 127.0.0.1:8080
    path: /events
    allowed_verbs: [GET]
    timeout: 10s # up to the response's head only

output:
  http_client:
    url: http://127.0.0.1:9000
    forward_request: true
    propagate_response: true
    # Each listener holds a connection to the service. Any more get 503 at once.
    max_in_flight: 5000
    max_queued: 0
