# Writes one Kafka record for each row of an uploaded CSV file, and responds with the row count.
input:
  http_server:
    path: /contacts

pipeline:
  processors:
    - mapping: |
        root = content().string().parse_csv().filter(row -> row.email != "").map_each(row -> {
          "name": row.name.trim(),
          "email": row.email.lowercase(),
          "age": row.age.number().catch(null),
        })

output:
  broker:
    pattern: fan_out
    outputs:
      - kafka:
          addresses: ["${KAFKA:localhost:9092}"]
          topic: ${TOPIC:contacts}
          key: ${! this.email }
        processors:
          - unarchive:
              format: json_array
      - sync_response: {}
        processors:
          - mapping: root.imported = this.length()
