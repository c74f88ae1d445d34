http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

output:
  aws_s3:
    endpoint: ${S3}
    region: us-east-1
    credentials: {id: "${S3_KEY_ID}", secret: "${S3_SECRET}"}
    bucket: ${S3_BUCKET}
    force_path_style_urls: true
    path: ${CASE}/${! uuid_v4() }.json
    content_type: application/json
    timeout: 15s
