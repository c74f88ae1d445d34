# Removes secrets and masks e-mail addresses at any depth, before a document is sent on.
input:
  http_server:
    path: /reports

pipeline:
  processors:
    - resource: redact

processor_resources:
  - label: redact
    mapping: |
      map scrub {
        root = match {
          this.type() == "object" => this.without("password", "ssn").map_each(entry -> entry.value.apply("scrub"))
          this.type() == "array" => this.map_each(item -> item.apply("scrub"))
          this.type() == "string" => this.re_replace_all("[\\w.+-]+@([\\w.-]+)", "***@$1")
          _ => this
        }
      }
      root = this.apply("scrub")

output:
  http_client:
    url: ${UPSTREAM:http://localhost:8080}/reports
