"""The healthy tenant: its callers, its service, and the judgement of how it fared."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from chaos.load import Route
from chaos.upstream import answer_to
from harness import Reply, Upstream
from harness.system import PATIENCE
from harness.wire import Request

_REQUIRED_SHARE = 0.999
_CALLERS = 4


class UnfairError(Exception):
    """The healthy tenant suffered, or the troubled one did not get the right result."""


def expect(holds: object, complaint: str) -> None:
    if not holds:
        raise UnfairError(complaint)


@dataclass(frozen=True)
class Score:
    right: int = 0
    wrong: int = 0

    @property
    def passes(self) -> bool:
        return self.right >= _REQUIRED_SHARE * (self.right + self.wrong)


class Tenant:
    """Calls its service through `/call`, and posts events through the spool behind `/event`."""

    def __init__(self, service: Upstream, requests: int) -> None:
        self.score = Score()
        self._requests = requests
        self._events_served: set[int] = set()
        # A fault that sends the events elsewhere says how to read them back.
        self.delivered_events: Callable[[], set[int]] = self._events_served.copy
        # Answers the requests that the troubled tenant sends to the same service.
        self.serve_stranger: Callable[[Request], Reply] = lambda _: Reply()
        service.handler = self._serve

    def run(self, port: int, seconds: float, each_second: Callable[[], None]) -> None:
        """Sends its requests, and goes on until `seconds` have passed. Its events must then arrive
        while the fault is still present."""
        calls = Route("call", [port], answer_to, path="/call", callers=_CALLERS)
        events = Route("event", [port], lambda _: b"", path="/event", callers=_CALLERS)
        calls.padding = "x" * 2000
        began = time.monotonic()
        with ExitStack() as running:
            for route in (calls, events):
                route.target = self._requests // 2
                route.start()
                running.callback(route.stop)
            next_second = began
            while calls.lacks() > 0 or events.lacks() > 0 or time.monotonic() < began + seconds:
                if _score(calls, events).wrong > max(10, self._requests * (1 - _REQUIRED_SHARE)):
                    break
                if time.monotonic() >= next_second:
                    next_second += 1
                    each_second()
                time.sleep(0.02)
        self.score = _score(calls, events)
        refusals = dict(calls.refusals + events.refusals)
        expect(self.score.passes, f"the healthy tenant got these statuses: {refusals}")
        self._await_events(events.acknowledged, each_second)

    def _await_events(self, acknowledged: set[int], each_second: Callable[[], None]) -> None:
        missing, progressed_at = acknowledged, time.monotonic()
        while still_missing := acknowledged - self.delivered_events():
            if len(still_missing) < len(missing):
                missing, progressed_at = still_missing, time.monotonic()
            stalled = time.monotonic() > progressed_at + PATIENCE
            expect(not stalled, f"the healthy tenant's backlog stopped at {len(missing)} events")
            time.sleep(0.5)
            each_second()

    def _serve(self, request: Request) -> Reply:
        fields = json.loads(request.body or "{}")
        if "n" not in fields:
            return self.serve_stranger(request)
        if request.target == "/event":
            self._events_served.add(fields["n"])
        return Reply(body=answer_to(fields["n"]))


def _score(*routes: Route) -> Score:
    garbled = sum(len(route.wrong_replies) for route in routes)
    acknowledged = sum(len(route.acknowledged) for route in routes)
    return Score(acknowledged - garbled, garbled + sum(route.refusals.total() for route in routes))
