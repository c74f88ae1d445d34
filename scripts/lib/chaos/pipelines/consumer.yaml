input:
  kafka:
    addresses: ["${KAFKA}"]
    topics: [buffered]
    consumer_group: consumers
    group: {session_timeout: 3s, heartbeat_interval: 300ms}

output:
  http_client: {url: "${UPSTREAM}/buffer"}
