# Sends each HTTP request to Kafka. The caller waits until a worker (worker.yaml) has replied.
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
