input:
  http_server:
    path: /post

output:
  http_client:
    url: http://localhost:4196/post
    verb: POST
    propagate_response: true
