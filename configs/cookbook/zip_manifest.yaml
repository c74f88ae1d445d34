# Returns the name, size and checksum of each file in an uploaded ZIP archive.
input:
  http_server:
    path: /archives

pipeline:
  processors:
    - unarchive:
        format: zip
    - mapping: |
        root = if @archive_filename.has_prefix("__MACOSX/") { deleted() } else {
          {
            "name": @archive_filename,
            "bytes": content().length(),
            "sha256": content().hash("sha256").encode("hex"),
          }
        }
    - archive:
        format: json_array

output:
  sync_response: {}
