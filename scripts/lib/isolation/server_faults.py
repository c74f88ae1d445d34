"""Upstreams and brokers that are down, hung or unknown."""

import json

from harness import eventually, free_port, request_bytes, stays
from harness.system import HOST
from isolation.scene import CALLS, TROUBLED, Fault, Scene
from isolation.tenant import expect

# eddy should notice a dead server within 5 s. The rest is for a busy machine.
_NOTICE = 15


def _await_twenty_successes(scene: Scene) -> None:
    def all_succeed() -> bool:
        return all(scene.eddy.post("{}", "/troubled").status == 200 for _ in range(20))

    eventually(all_succeed, "20 requests in a row to succeed", _NOTICE)


def _hung_server(scene: Scene) -> None:
    hung = scene.hung_server()
    upstreams = {"url": hung, "upstreams": [hung, scene.server().url], "propagate_response": True}
    scene.start(
        {TROUBLED: {"http_client": upstreams}, "input.broker.inputs.2.http_server.timeout": "1s"}
    )
    _await_twenty_successes(scene)
    expect(hung.removeprefix("http://") in scene.eddy.log, "the log does not name the server")

    def call() -> None:
        statuses = {scene.eddy.post("{}", "/troubled").status for _ in range(2)}
        expect(statuses == {200}, f"the hung server was tried again, and callers got {statuses}")

    # Long enough for an ejection that only waits for a time to end.
    scene.observe(12, call)


def _refusing_server(scene: Scene) -> None:
    scene.start({TROUBLED: {"http_client": {"url": f"http://{HOST}:{free_port()}"}}})
    caller = scene.eddy.connect()
    # Less than the three pauses between retries that suit a server which is only busy.
    caller.socket.settimeout(2.5)
    status = caller.post("{}", "/troubled").status
    expect(status in (502, 503), f"the caller got {status}")
    scene.observe()


def _broker_down(scene: Scene) -> None:
    kafka = scene.kafka(brokers=3)
    scene.send_events_to(kafka)
    kafka.down(kafka.first_leader(1))
    scene.post_events({"partition": 1, "stuck": number} for number in range(3000))
    scene.observe()
    kafka.up(kafka.first_leader(1))
    eventually(
        lambda: len({record.value for record in kafka.records(partition=1)}) == 3000,
        "the broker's backlog to drain",
    )


def _leaderless_partition(scene: Scene) -> None:
    kafka = scene.kafka()
    kafka.set_leader(1, None)
    spread = {"addresses": [kafka.bootstrap], "topic": kafka.topic, "partitioner": "round_robin"}
    scene.start({TROUBLED: {"kafka": spread}, "input.broker.inputs.2.http_server.timeout": "1s"})
    _await_twenty_successes(scene)
    scene.observe()


def _frozen_broker(scene: Scene) -> None:
    kafka = scene.kafka()
    to_kafka = {"kafka": {"addresses": [kafka.bootstrap], "topic": kafka.topic}}
    # `/ready` follows an output that every request needs, so the broker gets a process of its own.
    front = scene.launcher(json.dumps({"input": {"http_server": {}}, "output": to_kafka}))
    scene.adopt(front)
    kafka.delay(600)
    front.connect().send(request_bytes("{}"))
    scene.await_readiness(False, _NOTICE)
    scene.start({TROUBLED: to_kafka})
    scene.callers(100, request_bytes("{}", "/troubled"))
    scene.observe()


def _unreadable_input(scene: Scene) -> None:
    nowhere = {"addresses": [f"{HOST}:{free_port()}"], "topics": ["orders"], "consumer_group": "a"}
    scene.start({"input.broker.inputs.2": {"kafka": nowhere}, TROUBLED: {"drop": {}}})
    scene.await_readiness(False, _NOTICE)
    scene.observe()
    expect(stays(lambda: not scene.eddy.is_ready()), "/ready succeeded")


def _slow_names(scene: Scene) -> None:
    names = scene.name_server()
    names.known.add("service.test")
    lookup = {"dns_servers": [names.address], "propagate_response": True}
    slow = {"url": f"http://${{! content() }}:{scene.service.port}/", **lookup}
    healthy = {"url": f"http://service.test:{scene.service.port}/call", **lookup}
    scene.start({CALLS: {"http_client": healthy}, TROUBLED: {"http_client": slow}})
    for number in range(32):
        scene.callers(1, request_bytes(f"slow{number}.test", "/troubled"))
    eventually(lambda: len(names.asked) >= 4, "slow lookups to begin")
    scene.observe()


FAULTS: dict[str, Fault] = {
    "hung-server": _hung_server,
    "refusing-server": _refusing_server,
    "broker-down": _broker_down,
    "leaderless-partition": _leaderless_partition,
    "frozen-broker": _frozen_broker,
    "unreadable-input": _unreadable_input,
    "slow-names": _slow_names,
}
