# The demo of scripts/run: proxies each request to demo_upstream.yaml and archives the exchange.
http:
  address: 127.0.0.1:4195

input:
  http_server:
    path: /post

output:
  tap:
    output:
      http_client:
        url: http://127.0.0.1:4196/post
        propagate_response: true
    archive:
      file_archive:
        directory: eddy-data/demo-archive
