# Removes the card number from what is sent to /orders. Every other request passes unread.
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
        # The path is decoded and its slashes are single, so //orders and /%6Frders match too.
        - check: '@http_server_request_path.lowercase().has_prefix("/orders")'
          processors:
            # A body that is not JSON gets 400 and goes no further. JSON that is not an
            # object gets 500. Only the top-level key is removed; name others as "payment.card".
            - mapping: root = if content() != "" { this.without("card") }

output:
  http_client:
    url: http://127.0.0.1:9000
    forward_request: true
    propagate_response: true
