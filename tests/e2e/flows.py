"""Builds pipelines of processors, for the tests of flow control and caches."""

import json

from harness.forms import parts_of
from pipelines import ECHO

PARTS = {"Content-Type": "multipart/mixed; boundary=cut"}
QUICKLY = {"initial_interval": "1ms", "max_interval": "2ms"}
FAIL = {"mapping": 'root = throw("no good")'}
# Each message says what it is, and how large its batch.
SIZES = {"mapping": 'root = "%s/%d".format(content().string(), batch_size())'}


def processing(*processors, **more):
    return {"pipeline.processors": list(processors), **more}


def append(text):
    return {"mapping": f'root = content().string() + "{text}"'}


def call(upstream, **fields):
    return {"http": {"url": upstream.url, "retries": 0, **fields}}


def batch(*bodies):
    """A request body that becomes a batch, with the headers in PARTS."""
    texts = (body if isinstance(body, str) else json.dumps(body) for body in bodies)
    parts = "".join(f"--cut\r\nContent-Type: text/plain\r\n\r\n{text}\r\n" for text in texts)
    return parts + "--cut--\r\n"


def bodies(response):
    """The messages of a response, however many there are."""
    assert response.status == 200, response
    if any(kind.startswith("multipart/") for kind in response.headers.all("Content-Type")):
        return [part.body.decode() for part in parts_of(response)]
    return [response.text] if response.body else []


def through(eddy, processors, *messages, **settings):
    """What `processors` make of one batch."""
    return bodies(
        eddy(ECHO, processing(*processors, **settings)).post(batch(*messages), headers=PARTS)
    )
