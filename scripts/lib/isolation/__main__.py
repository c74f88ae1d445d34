"""Runs a healthy tenant beside a troubled one, and checks that the trouble stays with its owner.

Exits with 0 if every fault passes, and with 1 if one does not.
"""

import argparse
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from chaos.arguments import positive
from isolation import caller_faults, journal_faults, message_faults, server_faults
from isolation.scene import Scene
from isolation.tenant import UnfairError

FAULTS = caller_faults.FAULTS | message_faults.FAULTS | server_faults.FAULTS | journal_faults.FAULTS


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/chaos isolation", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**6), help="fixes the order and the damage")
    add("--requests", type=positive, default=5000, help="of the healthy tenant, in each fault")
    add(
        "--kinds",
        nargs="+",
        choices=FAULTS,
        default=list(FAULTS),
        metavar="KIND",
        help="of %(choices)s",
    )
    return parser.parse_args()


def _play(kind: str, folder: Path, options: argparse.Namespace) -> bool:
    """Runs one fault against a new eddy, prints its row, and returns whether it passed."""
    folder.mkdir()
    verdict = "ok"
    with ExitStack() as cleanup:
        scene = Scene(folder, cleanup, options.requests, options.seed)
        try:
            FAULTS[kind](scene)
        # The harness reports a wait that ran out as an AssertionError.
        except (UnfairError, AssertionError, OSError, subprocess.SubprocessError) as cause:
            verdict = f"FAILED: {(str(cause) or repr(cause)).splitlines()[0]}"
    score = scene.tenant.score
    row = f"{kind:20}{score.right:8}{score.wrong:8}{scene.peak_memory >> 20:8}  {verdict}"
    print(row, flush=True)
    return verdict == "ok"


def main() -> int:
    options = _arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
    folder = Path(tempfile.mkdtemp(prefix="eddy-chaos-"))
    print(f"seed {options.seed}\n{'':20}{'right':>8}{'wrong':>8}{'MiB':>8}", flush=True)
    kinds = sorted(set(options.kinds))
    random.Random(options.seed).shuffle(kinds)
    failed = [kind for kind in kinds if not _play(kind, folder / kind, options)]
    if failed:
        print(f"FAILED: {len(failed)} of {len(kinds)} faults. The logs are in {folder}")
        return 1
    shutil.rmtree(folder)
    print("PASSED")
    return 0


if __name__ == "__main__":
    sys.exit(main())
