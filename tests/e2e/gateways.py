"""What the tests of eddy as a gateway share."""

from harness import eventually, free_port, request_bytes
from pipelines import under

GATEWAY = """
    input:
      http_server:
        path: /
        allowed_verbs: ["*"]
        timeout: 1m
    output:
      http_client:
        url: ${UPSTREAM}
        forward_request: true
        propagate_response: true
"""

CHUNKED = {"Transfer-Encoding": "chunked"}


def client(**fields):
    return under("output.http_client", **fields)


def server(**fields):
    return under("input.http_server", **fields)


def limits(**fields):
    return under("limits", **fields)


def length(size):
    return {"Content-Length": str(size)}


def get(target="/", headers=()):
    return request_bytes(target=target, headers=headers, method="GET")


def secure_gateway(eddy, identity, settings=None, config=GATEWAY, **variables):
    """Serves the input with TLS on a port of its own, and returns the process and that port."""
    port = free_port()
    listener = server(address=f"127.0.0.1:{port}", **identity.files)
    return eddy(config, listener | (settings or {}), **variables), port


def await_rest(proxy):
    """Waits until eddy holds nothing for any caller, but for the one that scrapes it."""

    def held():
        now = proxy.metrics()
        return {
            "bytes": now("eddy_buffered_bytes"),
            "connections": now("eddy_http_connections") - 1,
            "calls": now("eddy_upstream_requests_in_flight"),
        }

    try:
        eventually(lambda: not any(held().values()), "eddy to let go of everything")
    except AssertionError as failure:
        raise AssertionError(f"{failure}: {held()}") from None
