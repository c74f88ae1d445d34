# Every minute, fetches the contacts that have changed and appends them to a file.
# The service returns {"items": [...], "next": "..."}. On the last page, "next" is null.
name: contacts

input:
  label: crm
  poll:
    url: http://127.0.0.1:9000/contacts?after=${! @cursor }
    interval: 1m
    initial_cursor: 0
    records: root = this.items
    cursor: root = this.next

pipeline:
  processors:
    - mapping: root = this.without("notes")

output:
  file:
    path: contacts.jsonl
