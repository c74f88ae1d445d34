http:
  address: 127.0.0.1:${PORT}

limits:
  max_journal_bytes: 4GiB

input:
  http_server:
    path: /post

output:
  spool:
    output:
      kafka:
        addresses: ["${KAFKA}"]
        topic: archive
