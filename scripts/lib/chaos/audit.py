"""Compares the callers' ledgers with what reached each destination."""

import json
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from chaos.deployment import Deployment
from chaos.load import Route
from chaos.upstream import answer_to, requests_noted

# The number of consecutive marker requests: one for each key of pipelines/buffer.yaml.
_MARKERS = 8
# How long to wait for late messages once the markers have arrived.
_QUIET = 3.0


@dataclass(frozen=True)
class Account:
    route: Route
    missing: list[int]
    wrong: list[int]
    duplicates: int

    @property
    def sound(self) -> bool:
        return not self.missing and not self.wrong


def _account(route: Route, *destinations: list[int], garbled: Iterable[int] = ()) -> Account:
    missing = {number for got in destinations for number in route.acknowledged - set(got)}
    duplicates = sum(len(got) - len(set(got)) for got in destinations)
    return Account(route, sorted(missing), sorted({*route.wrong_replies, *garbled}), duplicates)


def _sidecar_account(deployed: Deployment, route: Route) -> Account:
    archived, garbled = [], []
    for record in deployed.kafka.records("archive"):
        exchange = json.loads(record.value)
        response = exchange.get("response") or {}
        if response.get("status") == 200:
            number = json.loads(exchange["request"]["body"])["n"]
            archived.append(number)
            if number in route.acknowledged and response["body"].encode() != answer_to(number):
                garbled.append(number)
    served = requests_noted(deployed.upstream_notes, route.name)
    return _account(route, served, archived, garbled=garbled)


def _take_account(deployed: Deployment, route: Route) -> Account:
    if route.name == "sidecar":
        return _sidecar_account(deployed, route)
    return _account(route, requests_noted(deployed.upstream_notes, route.name))


def settle(deployed: Deployment, route: Route) -> Account:
    """Waits until nothing is missing, or nothing more will come. The callers must have stopped."""
    markers: list[int] = []

    def marked() -> bool:
        if (number := route.call_once()) is None:
            markers.clear()
        else:
            markers.append(number)
        return len(markers) == _MARKERS

    deployed.wait_until(marked, f"{route.name} to take its last requests")
    latest, unchanged_since = _take_account(deployed, route), time.monotonic()

    def drained() -> bool:
        nonlocal latest, unchanged_since
        if not latest.missing:
            return True
        earlier, latest = latest, _take_account(deployed, route)
        if latest.missing != earlier.missing:
            unchanged_since = time.monotonic()
        return (
            set(markers).isdisjoint(latest.missing) and time.monotonic() > unchanged_since + _QUIET
        )

    deployed.wait_until(drained, f"{route.name} to deliver its last requests", gap=0.5)
    return latest


def summary(accounts: list[Account], faults: Counter[str]) -> str:
    rows = {
        one.route.name: [
            len(one.route.acknowledged),
            one.route.refusals.total(),
            len(one.missing),
            len(one.wrong),
            one.duplicates,
        ]
        for one in accounts
    }
    rows["total"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    titles = ["acknowledged", "failed", "missing", "wrong replies", "duplicates"]
    lines = [" " * 8 + "".join(f"{title:>15}" for title in titles)]
    lines += [f"{name:8}" + "".join(f"{cell:15}" for cell in row) for name, row in rows.items()]
    lines += ["", f"{faults.total()} faults:"]
    lines += [f"{count:6} {kind}" for kind, count in sorted(faults.items())]
    for one in accounts:
        for what, numbers in (("missing", one.missing), ("wrong", one.wrong)):
            if numbers:
                lines.append(f"first {what} on {one.route.name}: {numbers[:10]}")
    return "\n".join(lines)
