# Two tenants in one pipeline, so that they share every budget. A fault replaces the outputs that it
# needs to.
input:
  broker:
    inputs:
      - http_server: {path: /call, timeout: 10s}
      - http_server: {path: /event, timeout: 10s}
      - http_server: {path: /troubled, allowed_verbs: [GET, POST], timeout: 60s}

output:
  switch:
    cases:
      - check: '@http_server_request_path == "/call"'
        output:
          http_client: {url: "${SERVICE}/call", propagate_response: true}
          processors:
            - mapping: root = this.without("padding")
      - check: '@http_server_request_path == "/event"'
        output:
          label: events
          spool:
            output:
              http_client: {url: "${SERVICE}/event"}
      - output:
          sync_response: {}
