input:
  http_server: {timeout: 3s}

limits:
  max_journal_bytes: 8MiB

buffer:
  ${BUFFER}: {}

output:
  kafka: {addresses: ["${KAFKA}"], topic: buffered, key: '${! this.n % 8 }'}
