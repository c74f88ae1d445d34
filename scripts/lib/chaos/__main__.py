"""Sends numbered requests through eddy and Kafka while things break, and checks that none is lost.

Exits with 0 if all is accounted for, 1 if a request is missing or a reply wrong, and 2 if something
crashed or did not recover.
"""

import argparse
import math
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from chaos.arguments import positive
from chaos.audit import Account, settle, summary
from chaos.deployment import BrokenError, Deployment
from chaos.faults import FAULTS, Fault, Scene, schedule
from chaos.load import Route
from chaos.upstream import answer_to


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    add = parser.add_argument
    add(
        "--seed", type=int, default=random.randrange(10**6), help="fixes the faults and their order"
    )
    add("--requests", type=positive, default=100_000, help="the least to have acknowledged")
    add("--faults", type=positive, default=50, help="how many to cause, one after another")
    add(
        "--kinds",
        nargs="+",
        choices=FAULTS,
        default=list(FAULTS),
        metavar="KIND",
        help="of %(choices)s",
    )
    add("--buffer", choices=["sqlite", "memory"], default="sqlite", help="memory must fail")
    return parser.parse_args()


def _await_targets(scene: Scene) -> None:
    def reach(route: Route) -> None:
        scene.deployed.wait_until(lambda: route.lacks() <= 0, f"{route.name} to serve")

    for route in scene.routes.values():
        reach(route)


def _play_round(scene: Scene, fault: Fault, share: int) -> None:
    """Runs until each route has `share` requests acknowledged. The last ones prove recovery."""
    for route in scene.routes.values():
        route.target = len(route.acknowledged) + share
    busy, left = scene.routes[fault.route], share * scene.chance.uniform(0.4, 0.8)
    scene.deployed.wait_until(lambda: busy.lacks() <= left, f"{busy.name} to serve", gap=0.002)
    fault.strike(scene)
    for route in scene.routes.values():
        route.target = max(route.target, len(route.acknowledged) + 50)
    _await_targets(scene)


def _run(deployed: Deployment, options: argparse.Namespace, caused: Counter[str]) -> list[Account]:
    routes = [
        Route("sidecar", [deployed.sidecar.port], answer_to),
        Route("buffer", [deployed.buffer.port], lambda _: b""),
        Route("workers", [front.port for front in deployed.fronts], answer_to),
    ]
    scene = Scene(deployed, {route.name: route for route in routes}, random.Random(options.seed))
    share = math.ceil(options.requests / options.faults / len(routes))
    began = time.monotonic()
    deployed.start()
    with ExitStack() as callers:
        for route in routes:
            route.target = 1
            route.start()
            callers.callback(route.stop)
        _await_targets(scene)
        for kind in schedule(options.kinds, options.faults, scene.chance):
            caused[kind] += 1
            progress = f"{time.monotonic() - began:4.0f} s  {caused.total()}/{options.faults}"
            print(progress, kind, file=sys.stderr)
            _play_round(scene, FAULTS[kind], share)
    return [settle(deployed, route) for route in routes]


def main() -> int:
    options = _arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="eddy-chaos-"))
    print(f"seed {options.seed}, buffer: {options.buffer}", flush=True)
    caused: Counter[str] = Counter()
    try:
        with closing(Deployment(folder, options.buffer)) as deployed:
            accounts = _run(deployed, options, caused)
            print(summary(accounts, caused))
            deployed.shut_down()
    except (BrokenError, subprocess.SubprocessError, KeyboardInterrupt) as cause:
        print(f"BROKEN: {str(cause) or 'interrupted'}. The logs are in {folder}")
        return 2
    if not all(account.sound for account in accounts):
        print(f"FAILED: the ledger does not balance. The logs are in {folder}")
        return 1
    shutil.rmtree(folder)
    print("PASSED")
    return 0


if __name__ == "__main__":
    sys.exit(main())
