http:
  address: 127.0.0.1:${PORT}
  cert_file: cert.pem
  key_file: key.pem

input:
  http_server:
    path: /post

output:
  http_client:
    url: http://127.0.0.1:${UPSTREAM_PORT}/post
    propagate_response: true
