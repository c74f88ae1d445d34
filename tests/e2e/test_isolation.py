"""A short run of `scripts/chaos isolation`, and proof that it can fail."""

import os
import subprocess

import pytest

from harness import BINARY, ROOT
from isolation.__main__ import FAULTS
from manual import SECTIONS

pytestmark = [pytest.mark.measures_memory, pytest.mark.xdist_group("isolation")]


def isolation(folder, kind, binary=BINARY):
    """The script bounds all its own waits."""
    env = os.environ | {"EDDY_BIN": str(binary), "TMPDIR": str(folder)}
    flags = ["--seed", "1", "--requests", "1000", "--kinds", kind]
    command = [ROOT / "scripts/chaos", "isolation", *flags]
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=False)


@pytest.mark.parametrize("kind", FAULTS)
def test_the_healthy_tenant_is_served(tmp_path, kind):
    done = isolation(tmp_path, kind)
    assert done.returncode == 0, done.stdout
    (row,) = (line.split() for line in done.stdout.splitlines() if line.startswith(kind))
    assert int(row[1]) >= 1000


def test_a_tenant_that_is_refused_fails_the_check(tmp_path):
    strict = tmp_path / "eddy"
    strict.write_text(f'#!/bin/sh\nexec "{BINARY}" "$@" -s limits.max_body_bytes=1000\n')
    strict.chmod(0o755)
    done = isolation(tmp_path, "refusing-server", strict)
    assert (done.returncode, "the healthy tenant got" in done.stdout) == (1, True), done.stdout


def test_the_manual_lists_every_fault():
    assert set(SECTIONS["hardening.md#trouble-stays-with-its-owner"].column("Kind")) == set(FAULTS)
