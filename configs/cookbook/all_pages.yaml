# Follows a service's page cursors, and answers with all the items at once.
input:
  http_server:
    path: /items
    allowed_verbs: [GET]

pipeline:
  processors:
    - mapping: 'root = {"items": [], "next": "start"}'
    - while:
        check: this.next != null
        max_loops: 100
        processors:
          - branch:
              processors:
                - http:
                    url: ${UPSTREAM:http://localhost:8080}/items?cursor=${! this.next }
                    verb: GET
              result_map: |
                root.items = root.items.concat(this.items)
                root.next = this.next
    - mapping: root = this.items.sort_by(item -> item.id)

output:
  sync_response: {}
