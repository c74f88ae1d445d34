input:
  http_server: {}
output:
  label: orders
  spool:
    output:
      http_client: {url: "${UPSTREAM}", max_in_flight: 1}
