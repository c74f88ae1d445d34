"""The page on live requests."""

import json
import re
import shlex

from harness import Reply
from manual import covers, spellings
from pipelines import mapped
from watching import Watched

SHOP = """
    name: orders
    input: {http_server: {path: /orders}}
    pipeline:
      processors:
        - label: clean
          mapping: |
            root = this.without("pin")
            meta shop = "eu"
    output: {http_client: {url: "${UPSTREAM}", retries: 0}}
"""


def without_particulars(text):
    """Masks the times, IDs and servers, and the padding that depends on them."""
    text = re.sub(r"\d{4}-\S+Z|[\d.]+m?s\b|(?<=request )\S+|(?<=call to )\S+", "_", text)
    return [line.split() for line in text.strip().splitlines()]


@covers("live-requests.md", "synopsis", "printed")
def test_the_command(eddy, upstream, synopsis, printed):
    upstream.answer(Reply(500))
    watched = Watched(eddy, SHOP)
    values = {"QUERY": "true", "COUNT": "1", "HOST:PORT": watched.variables["EDDY_ADMIN"]}
    flags = [values.get(word, word) for word in shlex.split(spellings(synopsis)[-1])[2:]]
    as_json, as_text = watched.trace(*flags), watched.trace("-n", "1")
    watched.process.post('{"pin":1234}', "/orders?dry=1")
    assert (as_json.wait(), as_text.wait()) == (0, 0)
    assert json.loads(as_json.stdout)["pipeline"] == "orders"
    assert without_particulars(as_text.stdout) == without_particulars(printed)


@covers("live-requests.md#the-record", "sample")
def test_the_record(eddy, sample):
    config = mapped('root = this.without("pin")\nmeta shop = "eu"')
    record, shown = Watched(eddy, config).record_of('{"pin":1234}'), json.loads(sample)
    assert record.keys() == shown.keys()
    times = {"start_ms": 0, "duration_ms": 0}
    assert record["steps"][0] | times == shown["steps"][0] | times
