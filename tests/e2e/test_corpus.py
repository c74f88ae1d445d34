"""Other people's pipelines, and what Bento answered when it ran them."""

import json
import os
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from harness import free_port

SHARED = os.environ.get("EDDY_SHARED_DIR")
pytestmark = pytest.mark.skipif(not SHARED, reason="needs EDDY_SHARED_DIR")

CORPUS = Path(SHARED or "", "corpus")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def recorded_replies():
    by_config = defaultdict(list)
    for line in (CORPUS / "replies.jsonl").read_text().splitlines() if SHARED else []:
        case = json.loads(line)
        by_config[case["config"]].append(case)
    return by_config


REPLIES = recorded_replies()


def masked(text):
    def mask_if_recent(match):
        age = datetime.now(UTC) - datetime.fromisoformat(match[0])
        return "<now>" if abs(age) < timedelta(minutes=10) else match[0]

    return MOMENT.sub(mask_if_recent, UUID.sub("<uuid>", text))


def test_every_config_lints(eddy):
    configs = sorted(CORPUS.glob("*.yaml"))
    assert len(configs) == 82
    done = eddy.command("lint", *configs, KAFKA_BROKERS="127.0.0.1:9092")
    assert [line for line in done.stderr.splitlines() if ": warning: " not in line] == []
    assert done.returncode == 0


@pytest.mark.parametrize("name", sorted(REPLIES))
def test_replies_match(eddy, name):
    text = (CORPUS / name).read_text().replace("0.0.0.0", "127.0.0.1")
    assert not re.search(r"^\s*(url|addresses):", text, re.MULTILINE), "it would call out"
    proxy = eddy(text, threads=1, PORT=free_port())
    for case in REPLIES[name]:
        response = proxy.post(case["request"], case["path"])
        # Where a mapping failed, Bento sent the request back. eddy does that only when told to.
        if case.get("reply") == case["request"]:
            assert response.status >= 400
            lenient = eddy(text, {"error_handling.strategy": "none"}, threads=1, PORT=free_port())
            response = lenient.post(case["request"], case["path"])
        if case.get("fails"):
            assert response.status >= 400, case["request"]
        else:
            assert (response.status, masked(response.text)) == (200, case["reply"])
