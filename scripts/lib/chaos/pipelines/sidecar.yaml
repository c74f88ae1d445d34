input:
  http_server: {timeout: 3s}

limits:
  max_journal_bytes: 8MiB

output:
  tap:
    output:
      http_client: {url: "${UPSTREAM}/sidecar", propagate_response: true}
    archive:
      label: archive
      spool:
        output:
          kafka: {addresses: ["${KAFKA}"], topic: archive, key: all}
