"""The manual's configs that hide values."""

import json

import manual_reader
from manual import covers

reader = manual_reader.reader
GIVEN = {"SSN": 1, "card": {"number": 2}, "note": "4111111111111111", "design_token": "red"}
HIDDEN = GIVEN | {"SSN": "***", "card": {"number": "***"}, "note": "***"}


@covers("redaction.md", "config")
def test_the_processor(reader, config):
    answer = reader.start(config).post(json.dumps(GIVEN | {"items": [{"iban": 3}]}))
    assert answer.json() == HIDDEN | {"items": [{"iban": "***"}]}


@covers("archiving.md#what-is-hidden", "config")
def test_the_tap(reader, upstream, config):
    reader.start(config).post(json.dumps(GIVEN | {"token": 3}))
    assert upstream.only_request.json() == GIVEN | {"token": 3}
    (record,) = reader.eddy.json_lines("exchanges.jsonl")
    assert json.loads(record["request"]["body"]) == HIDDEN | {"token": "***"}
