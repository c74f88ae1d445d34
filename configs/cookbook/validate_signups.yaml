# Stores sign-ups that match the schema. Rejects the others with 422 and the reason.
input:
  http_server:
    path: /signups
    sync_response:
      status: ${! meta("status").or("201") }
      headers:
        Content-Type: application/json

pipeline:
  processors:
    - json_schema:
        schema: |
          {
            "type": "object",
            "required": ["email"],
            "properties": {
              "email": {"type": "string", "pattern": "^[^@]+@[^@]+$"},
              "age": {"type": "integer", "minimum": 16}
            }
          }
    - catch:
        - mapping: |
            meta status = "422"
            root.error = error()
        - sync_response: {}
        - mapping: root = deleted()
    - mutation: root.id = uuid_v4()
    - sync_response: {}

output:
  file:
    path: signups.jsonl
    codec: lines

tests:
  - name: only valid sign-ups are stored
    input_batch:
      - json_content: {email: a@example.com, age: 30}
      - json_content: {email: b@example.com, age: 12}
    output_batches:
      - - json_contains: {email: a@example.com}
          bloblang: this.id.length() == 36
