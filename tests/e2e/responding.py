"""Builds pipelines that end in `http_response`."""

import json

ECHO_TEXT = {"type": "text", "source": "upstream_stream"}
DOWNLOAD = {"type": "file", "source": "upstream_artifact"}


def responding(*processors, **contract):
    """As JSON, which is YAML too."""
    return json.dumps(
        {
            "name": "orders",
            "input": {"label": "door", "http_server": {"allowed_verbs": ["POST", "GET", "HEAD"]}},
            "pipeline": {"processors": processors},
            "output": {"http_response": contract},
        }
    )


def put(label=None, **fields):
    step = {"file_put": {"directory": "out", "filename": "a.txt", **fields}}
    return step | {"label": label} if label else step


def lint_error(eddy, config):
    done = eddy.lint(config)
    assert done.returncode == 1
    return done.stdout + done.stderr


def lint_warning(eddy, config):
    done = eddy.lint(config)
    assert done.returncode == 0
    assert "warning" in done.stdout + done.stderr
    return done.stdout + done.stderr
