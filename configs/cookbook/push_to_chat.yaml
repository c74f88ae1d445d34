# Checks the signature of a repository's webhook, and posts pushes to a chat channel.
input:
  http_server:
    path: /hooks/push

pipeline:
  processors:
    - mapping: |
        let signature = "sha256=" + content().hash("hmac_sha256", env("HOOK_SECRET")).encode("hex")
        root = if $signature != meta("X-Hub-Signature-256").or("") { throw("the signature is wrong") }
    - try:
        - mapping: |
            root = if meta("X-Github-Event") != "push" { deleted() } else {
              {
                "text": "%s: %d new on %s\n%s".format(
                  this.repository.name,
                  this.commits.length(),
                  this.ref.trim_prefix("refs/heads/"),
                  this.commits.map_each(c -> "- %s %s".format(c.id.slice(0, 7), c.message.split("\n").index(0))).join("\n"),
                )
              }
            }

output:
  http_client:
    url: ${UPSTREAM:http://localhost:8080}/chat
    headers:
      Content-Type: application/json
