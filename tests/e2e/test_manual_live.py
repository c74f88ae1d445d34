"""The page on live requests."""

import json

from manual import SECTIONS, covers


@covers("live-requests.md#the-record", "sample")
def test_a_live_request_has_the_keys_of_an_archive_record(sample):
    archived = json.loads(SECTIONS["archiving.md#the-record"].blocks[0])
    assert archived.keys() < json.loads(sample).keys()
