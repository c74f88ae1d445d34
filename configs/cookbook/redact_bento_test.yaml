tests:
  - name: reaches into arrays and objects
    target_processors: redact
    input_batch:
      - json_content: {users: [{password: x, note: write to a.b@example.com, age: 30}]}
    output_batches:
      - - json_equals: {users: [{note: write to ***@example.com, age: 30}]}
