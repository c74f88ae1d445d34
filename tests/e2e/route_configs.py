"""What the tests of `routes` share."""

import json

from harness import free_port


def routed(*routes, **sections):
    return json.dumps({"routes": list(routes)} | sections)


def says(word, **fields):
    """A route that answers with a word."""
    steps = [{"mapping": f"root = {json.dumps(word)}"}]
    return {"processors": steps, "output": {"sync_response": {}}} | fields


def proxied(**fields):
    return {"proxy": "${UPSTREAM}"} | fields


def listener(**fields):
    """Returns a port, and an entry of `listeners` on it."""
    port = free_port()
    return port, {"address": f"127.0.0.1:{port}"} | fields
