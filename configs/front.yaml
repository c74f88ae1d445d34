# Takes HTTP requests, and holds each caller until a worker.yaml has replied through Kafka.
# Any number of fronts and workers can run side by side.
input:
  http_server:
    path: /quotes
    timeout: 10s

output:
  kafka:
    addresses: ["${KAFKA:localhost:9092}"]
    topic: quote_requests
    propagate_response: true
    reply_topic: quote_replies
