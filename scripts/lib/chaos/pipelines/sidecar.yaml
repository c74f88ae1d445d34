input:
  http_server: {timeout: 3s}

limits:
  max_journal_bytes: 8MiB

output:
  tap:
    output:
      switch:
        cases:
          - check: this.n % 2 == 0
            output:
              http_client: {url: "${H2C_UPSTREAM}/sidecar", propagate_response: true}
          - output:
              http_client: {url: "${UPSTREAM}/sidecar", propagate_response: true}
    archive:
      label: archive
      spool:
        output:
          kafka: {addresses: ["${KAFKA}"], topic: archive, key: all}
