# Swaps a partner's token for a short-lived one of our own.
input:
  http_server:
    path: /session
    sync_response:
      status: ${! @status.or(200) }

pipeline:
  processors:
    - try:
        - mapping: |
            let claims = meta("Authorization").trim_prefix("Bearer ").parse_jwt_hs256(env("PARTNER_SECRET"))
            root.token = {
              "sub": $claims.sub.not_null(),
              "scope": $claims.roles.or([]).sort().join(" "),
              "exp": timestamp_unix() + 600,
            }.sign_jwt_hs256(env("SESSION_SECRET"))
    - catch:
        - mapping: |
            meta status = 401
            root.error = "the token is not valid"

output:
  sync_response: {}
