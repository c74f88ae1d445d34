"""Callers that are slow, silent or too many, or that send too much."""

import json
from contextlib import suppress

from harness import Raw, request_bytes
from isolation.scene import TROUBLED, Fault, Scene
from isolation.tenant import expect

_MIB = 1 << 20
_PARSING = {"input.broker.inputs.2.processors": [{"mapping": "root = this"}]}


def _head(declared: int) -> bytes:
    return request_bytes(target="/troubled", headers={"Content-Length": str(declared)})


def _proxy(url: str) -> dict[str, object]:
    fields = {"url": url, "forward_request": True, "propagate_response": True, "timeout": "60s"}
    return {"http_client": fields}


def _slow_senders(scene: Scene) -> None:
    scene.start(_PARSING)
    senders = scene.callers(16, _head(16 * _MIB))

    def trickle() -> None:
        for sender in senders:
            with suppress(OSError):
                sender.send(b" ")

    scene.observe(3, trickle)


def _slow_readers(scene: Scene) -> None:
    scene.start({TROUBLED: {"sync_response": {}, "processors": [{"mapping": "root = content()"}]}})
    # The smaller bodies fill whatever room the larger ones leave.
    for count, size in ((20, 16 * _MIB), (4, 8 * _MIB)):
        scene.callers(count, request_bytes(b"x" * size, "/troubled"))
    scene.observe(3)


def _silent_senders(scene: Scene) -> None:
    scene.start(_PARSING)
    scene.callers(4096, _head(64 << 10))
    scene.observe(3)


def _hung_uploads(scene: Scene) -> None:
    scene.start({TROUBLED: _proxy(scene.hung_server())})
    scene.callers(1100, _head(_MIB) + b"x" * 1000)
    scene.observe()


def _hung_downloads(scene: Scene) -> None:
    files = scene.server()
    begun = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (100 * _MIB, b"x" * 300_000)
    files.answer(Raw(begun, close=False))
    scene.start({TROUBLED: {"tap": {"output": _proxy(files.url), "archive": {"drop": {}}}}})
    scene.callers(1000, request_bytes(target="/troubled", method="GET"))
    scene.observe(2)


def _idle_callers(scene: Scene) -> None:
    scene.start(prefix=["prlimit", "--nofile=1024"])
    scene.callers(600, request_bytes("{}", "/troubled"))
    expect(scene.eddy.get("/ping").status == 200, "/ping failed")
    scene.observe()


def _stalled_streams(scene: Scene) -> None:
    padding = [{"mapping": 'root = "x".repeat(1024).repeat(1024)'}]
    scene.start({TROUBLED: {"sync_response": {}, "processors": padding}})
    callers = [scene.http2_caller() for _ in range(6)]
    for caller in callers:
        for _ in range(100):
            caller.begin("POST", "/troubled", {"Content-Length": str(_MIB)}).send(b"x" * 16_000)
        for _ in range(20):
            caller.request("GET", "/troubled").reads = False
    scene.observe()
    for caller in callers:
        status = caller.request("GET", "/ping").response().status
        expect(status == 200, f"/ping got {status} beside stalled streams")


def _reset_streams(scene: Scene) -> None:
    scene.start({TROUBLED: _proxy(scene.hung_server())})

    def open_and_reset() -> None:
        caller = scene.http2_caller()
        # A GOAWAY or a closed connection passes. The wait for either fails if it runs out.
        with suppress(ConnectionError):
            for _ in range(3000):
                caller.begin("GET", "/troubled", end=True).reset()
            caller.until(lambda: caller.goaways)

    scene.observe(1, open_and_reset)


def _wide_upload(scene: Scene) -> None:
    kafka = scene.kafka()
    to_kafka = {"addresses": [kafka.bootstrap], "topic": kafka.topic, "key": "${! this }"}
    split = [{"unarchive": {"format": "json_array"}}]
    scene.start({TROUBLED: {"kafka": to_kafka, "processors": split}})
    rows, header = json.dumps(list(range(40_000))), {"X-Wide": "x" * 30_000}
    caller = scene.eddy.connect().send(request_bytes(rows, "/troubled", header))
    scene.observe(3)
    status = caller.response().status
    scene.expect_within_cap()
    expect(status in (200, 413, 503), f"the upload got {status}")


def _sum_of_a_batch(scene: Scene) -> None:
    summing = [
        {"unarchive": {"format": "json_array"}},
        {"mapping": "root = json().from_all().sum()"},
        {"select_parts": {"parts": [0]}},
    ]
    scene.start({TROUBLED: {"sync_response": {}, "processors": summing}})
    caller = scene.eddy.connect().send(request_bytes(json.dumps([1] * 50_000), "/troubled"))
    scene.observe()
    answer = caller.response()
    expect(answer.text == "50000", f"the sum was {answer.status} {answer.text[:200]}")


FAULTS: dict[str, Fault] = {
    "slow-senders": _slow_senders,
    "slow-readers": _slow_readers,
    "silent-senders": _silent_senders,
    "hung-uploads": _hung_uploads,
    "hung-downloads": _hung_downloads,
    "idle-callers": _idle_callers,
    "stalled-streams": _stalled_streams,
    "reset-streams": _reset_streams,
    "wide-upload": _wide_upload,
    "sum-of-a-batch": _sum_of_a_batch,
}
