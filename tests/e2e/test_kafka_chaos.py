"""A short run of scripts/chaos, and proof that it can fail."""

import os
import subprocess

import pytest

from harness import BINARY, ROOT

pytestmark = [
    pytest.mark.skipif(not os.environ.get("EDDY_REAL_KAFKA"), reason="needs scripts/test --kafka"),
    pytest.mark.xdist_group("real_kafka"),
]

COLUMNS = ["acknowledged", "failed", "missing", "wrong", "duplicates"]


def chaos(folder, *flags):
    """Returns the exit status and the summary's rows. The script bounds all its own waits."""
    env = os.environ | {"EDDY_BIN": str(BINARY), "TMPDIR": str(folder)}
    command = [ROOT / "scripts/chaos", "--seed", "1", *flags]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout)
    lines = (line.split() for line in done.stdout.splitlines() if line)
    rows = {
        name: dict(zip(COLUMNS, map(int, cells), strict=True))
        for name, *cells in lines
        if name in ("sidecar", "buffer", "workers", "total")
    }
    return done.returncode, rows


def test_nothing_is_lost_to_one_fault_of_each_kind(tmp_path):
    status, rows = chaos(tmp_path, "--requests", "3000", "--faults", "11")
    assert status == 0
    assert rows["total"]["acknowledged"] >= 3000
    assert (rows["total"]["missing"], rows["total"]["wrong"]) == (0, 0)
    assert all(row["failed"] for row in rows.values()), "the faults were not felt"


def test_a_memory_buffer_fails_the_check(tmp_path):
    flags = ["--requests", "300", "--faults", "1", "--kinds", "kill-with-backlog"]
    status, rows = chaos(tmp_path, "--buffer", "memory", *flags)
    assert status == 1
    assert rows["buffer"]["missing"] == rows["total"]["missing"] > 0
