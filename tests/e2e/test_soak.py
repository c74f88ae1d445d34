"""The verdict of scripts/soak, and one round of its faults."""

import os
import subprocess
from contextlib import closing

import pytest

from harness import BINARY, ROOT, Connection, Reply, eventually
from harness.http2 import Http2Caller
from soak.faults import FAULTS
from soak.growth import Usage, growth
from soak.traffic import GATEWAY_KINDS, HTTP2_KINDS, Caller
from soak.upstream import Http2Echo

STEADY = Usage(mebibytes=20, descriptors=50, threads=10)
SECONDS = range(1200)


@pytest.mark.parametrize("what", Usage._fields)
def test_a_slow_rise_is_found(what):
    rising = [STEADY._replace(**{what: 30 + second // 120}) for second in SECONDS]
    findings = growth({"sound": [STEADY for _ in SECONDS], "leaky": rising})
    assert findings == [f"leaky grew by 5.0 {what}"]


def test_a_rise_during_the_warm_up_is_no_growth():
    assert growth({"one": [Usage(*[min(second, 300)] * 3) for second in SECONDS]}) == []


def test_peaks_are_no_growth():
    peak = Usage(200, 500, 100)
    series = [peak if second > 900 and second % 60 < 45 else STEADY for second in SECONDS]
    assert growth({"one": series}) == []


def test_early_dips_are_no_growth():
    series = [Usage(1, 1, 1) if second < 600 and second % 60 < 5 else STEADY for second in SECONDS]
    assert growth({"one": series}) == []


@pytest.mark.parametrize("reply", [Reply(200, "another's"), Reply(500), Reply(502)])
def test_a_caller_notices_a_wrong_answer(upstream, reply):
    upstream.answer(reply)
    caller = Caller("proxy", GATEWAY_KINDS["proxy"], lambda: Connection(upstream.port))
    caller.start()
    eventually(lambda: caller.wrong, "a wrong answer")
    caller.stop()
    assert (caller.succeeded, caller.failed) == (0, 0)


class Garbling(Http2Echo):
    def _answer(self, stream):
        stream.body.reverse()
        super()._answer(stream)


@pytest.mark.parametrize("kind", HTTP2_KINDS)
def test_an_http2_caller_notices_a_wrong_answer(kind):
    with closing(Garbling()) as server:
        caller = Caller(kind, HTTP2_KINDS[kind], lambda: Http2Caller(server.port))
        caller.start()
        eventually(lambda: caller.wrong, "a wrong answer")
        caller.stop()
    assert (caller.succeeded, caller.failed) == (0, 0)
    assert "another" in caller.wrong[0]


def test_all_traffic_outlasts_one_fault_of_each_kind(tmp_path):
    env = os.environ | {"EDDY_BIN": str(BINARY), "TMPDIR": str(tmp_path)}
    command = [ROOT / "scripts/soak", "--minutes", "0", "--seed", "1"]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout)
    # So short a run is all warm-up, and may be found to grow.
    assert done.returncode in (0, 1)
    assert f"{len(FAULTS)} faults:" in done.stdout
    (total,) = (line for line in done.stdout.splitlines() if line.startswith("total"))
    succeeded, failed, wrong = map(int, total.split()[1:])
    assert succeeded > failed > wrong == 0
