# Stores an upload of any size for a day, and confirms once it is on disk.
#   curl -i -T README.md localhost:4195/files/readme.md
name: upload
http:
  address: 127.0.0.1:4195 # add `auth` before exposing this port, or anyone can fill the disk

input:
  http_server:
    path: /files/{name}
    allowed_verbs: [PUT]

pipeline:
  processors:
    - file_put:
        directory: uploads
        filename: ${! path_param("name") }
        keep: 24h

output:
  http_response:
    status: 201
    headers:
      X-Stored-As: ${! @file_put_name.escape_url_query() }
