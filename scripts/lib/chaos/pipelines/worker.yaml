input:
  kafka:
    addresses: ["${KAFKA}"]
    topics: [requests]
    consumer_group: workers
    group: {session_timeout: 3s, heartbeat_interval: 300ms}

output:
  http_client: {url: "${UPSTREAM}/workers", propagate_response: true, max_in_flight: 8}
