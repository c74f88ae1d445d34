# Answers with a receipt that quotes part of the request.
#   curl -i localhost:4195/orders -d '{"order": "A-17", "items": [1, 2]}'
name: receipt
input:
  http_server:
    path: /orders

output:
  http_response:
    type: json
    status: 202
    source: template
    template: '{"note": "Thanks for ${! this.order }", "items": ${! this.items.length() }}'
