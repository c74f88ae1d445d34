"""The pipelines that many tests start from, varying them with `-s`."""

ECHO = """
    input:
      http_server: {}
    output:
      sync_response: {}
"""

PROXY = """
    input:
      http_server: {}
    output:
      http_client:
        url: ${UPSTREAM}/post
        propagate_response: true
"""

ARCHIVE = """
    input:
      http_server: {}
    output:
      kafka:
        addresses: ["${KAFKA}"]
        topic: ${TOPIC}
"""

PROXY_WITH_ARCHIVE = """
    input:
      http_server: {}
    output:
      broker:
        outputs:
          - kafka:
              addresses: ["${KAFKA}"]
              topic: ${TOPIC}
          - http_client:
              url: ${UPSTREAM}/post
              propagate_response: true
"""


def mapped(mapping, pipeline=ECHO):
    """One of the above, with a mapping between its input and its output."""
    block = "".join(f"\n            {line}" for line in mapping.splitlines())
    return f"{pipeline}    pipeline:\n      processors:\n        - mapping: |{block}\n"


def under(prefix, **fields):
    """Settings for several fields of one component."""
    return {f"{prefix}.{name}": value for name, value in fields.items()}
