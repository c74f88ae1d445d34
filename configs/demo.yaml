# The demo of scripts/run: proxies each request to demo_upstream.yaml and archives it in a file.
http:
  address: 127.0.0.1:4195

input:
  http_server:
    path: /post

output:
  broker:
    pattern: fan_out
    outputs:
      - file:
          path: eddy-data/demo-archive.jsonl
        processors:
          - mapping: |
              root.from = @http_server_remote_ip
              root.body = content().string()

      - http_client:
          url: http://127.0.0.1:4196/post
          propagate_response: true
