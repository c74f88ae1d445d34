"""What goes wrong. A fault returns once it has put back whatever it took away."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from chaos.deployment import Deployment, Process
from chaos.load import Route


@dataclass(frozen=True)
class Scene:
    deployed: Deployment
    routes: dict[str, Route]
    chance: random.Random

    def linger(self, longest: float) -> None:
        time.sleep(self.chance.uniform(longest / 5, longest))


@dataclass(frozen=True)
class Fault:
    # The fault is injected while this route runs at full speed.
    route: str
    strike: Callable[[Scene], None]


def _restarting(
    end: Callable[[Process], None], candidates: Callable[[Deployment], list[Process]]
) -> Callable[[Scene], None]:
    def strike(scene: Scene) -> None:
        victim = scene.chance.choice(candidates(scene.deployed))
        end(victim)
        scene.linger(1)
        scene.deployed.bring_up(victim)

    return strike


def _kill_broker(scene: Scene) -> None:
    scene.deployed.kafka.kill()
    scene.linger(1)
    scene.deployed.kafka.up()


def _freeze_broker(scene: Scene) -> None:
    with scene.deployed.broker_frozen():
        scene.linger(6)


def _kill_with_backlog(scene: Scene) -> None:
    """What is acknowledged while the broker is frozen exists nowhere but in eddy."""
    deployed, routes = scene.deployed, [scene.routes["sidecar"], scene.routes["buffer"]]
    with deployed.broker_frozen():
        for route in routes:
            route.target = max(route.target, len(route.acknowledged) + 200)
        deployed.wait_until(lambda: all(route.lacks() <= 0 for route in routes), "a backlog")
        deployed.sidecar.kill()
        deployed.buffer.kill()
        deployed.bring_up(deployed.sidecar, deployed.buffer)


def _fill_journals(scene: Scene) -> None:
    routes = [scene.routes["sidecar"]]
    if scene.deployed.buffer_kind == "sqlite":
        routes.append(scene.routes["buffer"])
    with scene.deployed.broker_frozen():
        before = [route.refusals[503] for route in routes]

        def all_refuse() -> bool:
            return all(r.refusals[503] > count for r, count in zip(routes, before, strict=True))

        for route in routes:
            route.padding = "x" * 40_000
        scene.deployed.wait_until(all_refuse, "the journals to fill")
        for route in routes:
            route.padding = ""
        scene.linger(1)


FAULTS = {
    "kill-sidecar": Fault("sidecar", _restarting(Process.kill, lambda d: [d.sidecar])),
    "kill-buffer": Fault("buffer", _restarting(Process.kill, lambda d: [d.buffer])),
    "kill-consumer": Fault("buffer", _restarting(Process.kill, lambda d: [d.consumer])),
    "kill-front": Fault("workers", _restarting(Process.kill, lambda d: d.fronts)),
    "kill-worker": Fault("workers", _restarting(Process.kill, lambda d: d.workers)),
    "stop-member": Fault("workers", _restarting(Process.stop, lambda d: [*d.workers, d.consumer])),
    "kill-upstream": Fault("sidecar", _restarting(Process.kill, lambda d: [d.upstream])),
    "kill-broker": Fault("buffer", _kill_broker),
    "freeze-broker": Fault("workers", _freeze_broker),
    "kill-with-backlog": Fault("buffer", _kill_with_backlog),
    "fill-journal": Fault("sidecar", _fill_journals),
}


def schedule(kinds: list[str], count: int, chance: random.Random) -> list[str]:
    """Every kind comes once before any comes again."""
    order: list[str] = []
    while len(order) < count:
        order += chance.sample(kinds, len(kinds))
    return order[:count]
