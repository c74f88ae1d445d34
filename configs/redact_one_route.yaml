# Removes the card number from requests to /orders. Other bodies pass through without being read.
http:
  address: 127.0.0.1:4195

input:
  http_server:
    address: 127.0.0.1:8080
    path: /
    allowed_verbs: ["*"]
    timeout: 30s

pipeline:
  processors:
    - switch:
        # eddy decodes the path and merges repeated slashes, so //orders and /%6Frders match too.
        - check: '@http_server_request_path.lowercase().has_prefix("/orders")'
          processors:
            # A body that is not JSON gets 400 and is not forwarded. JSON that is not an object
            # gets 500. This removes only the top-level key. For a nested key, write "payment.card".
            - mapping: root = if content() != "" { this.without("card") }

output:
  http_client:
    url: http://127.0.0.1:9000
    forward_request: true
    propagate_response: true
