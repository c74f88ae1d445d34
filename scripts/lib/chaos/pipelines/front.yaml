input:
  http_server: {timeout: 2s}

output:
  kafka:
    addresses: ["${KAFKA}"]
    topic: requests
    partitioner: round_robin
    propagate_response: true
    reply_topic: replies
