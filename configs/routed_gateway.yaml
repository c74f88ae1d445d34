# Two services behind one port. /api/ needs a key and is rate limited; the rest is public.
# Run it with the key in API_KEY.
http:
  address: 127.0.0.1:4195

rate_limit_resources:
  - label: api
    local: {count: 100, interval: 1s}

input:
  broker:
    inputs:
      - http_server:
          address: 127.0.0.1:8080
          path: /api/
          allowed_verbs: ["*"]
          auth:
            api_key:
              keys: ["${API_KEY}"]
          rate_limit: api

      - http_server:
          address: 127.0.0.1:8080
          path: /
          allowed_verbs: [GET, HEAD]

output:
  switch:
    cases:
      - check: '@http_server_request_path.has_prefix("/api/")'
        output:
          http_client:
            url: http://127.0.0.1:9000
            strip_prefix: /api
            forward_request: true
            propagate_response: true
          processors:
            - mapping: |
                meta "X-Api-Key" = deleted()
                meta Authorization = deleted()

      - output:
          http_client:
            url: http://127.0.0.1:9001
            forward_request: true
            propagate_response: true
