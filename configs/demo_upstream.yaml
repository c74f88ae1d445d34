# The service behind demo.yaml: greets whoever the request names.
http:
  address: 127.0.0.1:4196

input:
  http_server:
    path: /post

pipeline:
  processors:
    - mapping: root.greeting = "Hello, %v!".format(this.name.or("stranger"))

output:
  sync_response: {}
