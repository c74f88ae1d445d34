input:
  http_server: {}
pipeline:
  processors:
    - mapping: meta count = 3
output:
  spool:
    output:
      processors:
        - mapping: |
            root.body = content().string()
            root.count = @count
            root.tag = header("X-Tag")
            root.page = query("page")
            root.verb = @http_server_verb
      file: {path: out/seen.jsonl}
