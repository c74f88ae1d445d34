"""Messages that cannot be delivered, among messages that can."""

import io
import json
import time
from collections import Counter
from contextlib import redirect_stdout

from harness import BINARY, Reply, eventually, free_port
from harness.system import HOST, memory_cap
from harness.wire import Request
from isolation.scene import CONFIG, EVENTS, MEMORY_CAP, TROUBLED, Fault, Scene
from isolation.tenant import expect

# A message is set aside at its third crash. Telling it from its neighbours may take a few more.
_MOST_CRASHES = 6


def _bad_messages(scene: Scene) -> None:
    scene.tenant.serve_stranger = lambda _: Reply(500)
    scene.start()
    scene.post_events({"bad": number} for number in range(64))
    scene.observe()
    scene.await_listed(64)
    dropped = scene.journal("drop", "--all", "--state", "retrying")
    expect(dropped.returncode == 0, f"`eddy journal drop` failed: {dropped.stderr}")
    scene.await_listed(0)


def _bad_subscribers(scene: Scene) -> None:
    received: Counter[str] = Counter()

    def subscriber(request: Request) -> Reply:
        received[request.target] += 1
        return Reply(json.loads(request.body or "{}").get("status", 200))

    scene.tenant.serve_stranger = subscriber
    to_each = {"url": scene.service.url + '/${! this.to | "event" }', "retries": 0}
    unarchive = {"unarchive": {"format": "json_array"}}
    split = {"switch": [{"check": 'this.type() == "array"', "processors": [unarchive]}]}
    scene.start({EVENTS: {"http_client": to_each, "processors": [split]}})
    scene.post_events(
        [
            [{"to": "first", "status": 200}, {"to": "busy", "status": 503}],
            [{"to": "gone", "status": 410}, {"to": "second", "status": 200}],
        ]
    )
    scene.observe(3)
    counts = [received[target] for target in ("/first", "/second", "/gone")]
    expect(counts == [1, 1, 1], f"the subscribers were called {dict(received)}")
    expect(received["/busy"] > 1, "the busy subscriber was not retried")


def _missing_topic(scene: Scene) -> None:
    kafka = scene.kafka()
    kafka.fail_topic("missing", "UNKNOWN_TOPIC_OR_PART")
    scene.send_events_to(kafka)
    scene.post_events([{"topic": "missing"}])
    scene.observe()
    scene.await_listed(1)
    eventually(lambda: "topic missing" in scene.eddy.log, "the log to name the topic")


def _oversized_message(scene: Scene) -> None:
    scene.send_events_to(scene.kafka())
    status = scene.eddy.post(json.dumps({"text": "x" * 2_000_000}), "/event").status
    expect(status == 413, f"a message too large for Kafka got {status}")
    scene.observe()


def _fatal_message(scene: Scene) -> None:
    """The service kills eddy whenever it gets the message, as if the message had crashed it."""
    neighbours: set[int] = set()

    def serve(request: Request) -> Reply:
        event = json.loads(request.body or "{}")
        if "fatal" in event:
            scene.eddy.process.kill()
            scene.eddy.process.wait()
        elif "neighbour" in event:
            neighbours.add(event["neighbour"])
        return Reply()

    scene.tenant.serve_stranger = serve
    scene.service.stop()
    scene.start()
    events: list[object] = [{"neighbour": number} for number in range(20)]
    events.insert(scene.chance.randrange(len(events)), {"fatal": True})
    scene.post_events(events)
    scene.service.start()

    def crashed_or_settled() -> bool:
        if scene.eddy.process.poll() is not None:
            return True
        return len(neighbours) == 20 and scene.set_aside() == 1

    for _ in range(_MOST_CRASHES + 1):
        eventually(crashed_or_settled, "the fatal message to be set aside")
        if scene.eddy.process.poll() is None:
            scene.observe()
            return
        scene.restart(wait=False)
    expect(False, f"the message was still tried after {_MOST_CRASHES} crashes")


def _service_outage(scene: Scene) -> None:
    kafka, lookup = scene.kafka(), scene.server()
    kafka.produce(*(json.dumps({"record": number}) for number in range(200)))
    lookup.answer(Reply(503))
    consumer = {
        "kafka": {"addresses": [kafka.bootstrap], "topics": [f"{kafka.topic}:0"]},
        "processors": [{"http": {"url": lookup.url, "retries": 0}}],
    }
    scene.start({"input.broker.inputs.2": consumer, TROUBLED: {"drop": {}}})
    lookup.await_requests(1)
    scene.observe(3)
    failed = len(lookup.requests)
    lookup.answer(Reply(body="{}"))
    eventually(lambda: len(set(lookup.bodies[failed:])) == 200, "all records to be looked up")
    expect(scene.set_aside() == 0, "records were set aside for an outage")


def _rolled_back_entry(scene: Scene) -> None:
    port, admin = free_port(), f"{HOST}:{free_port()}"
    serve = [str(BINARY), "serve", "--threads", "2", "--address", f"{HOST}:{port}"]
    scene.adopt(scene.launcher.spawn([*memory_cap(MEMORY_CAP), *serve, "--admin", admin], port))
    scene.eddy.await_listening()
    scene.eddy.await_ready()
    (scene.folder / "payload.json").write_text("{}")

    def pipeline(*arguments: str) -> None:
        with redirect_stdout(io.StringIO()):
            done = scene.launcher.command("pipeline", *arguments, EDDY_ADMIN=admin)
        expect(done.returncode == 0, f"`eddy pipeline {arguments[0]}` failed: {done.stderr}")

    def publish(name: str, config: str, path: str) -> None:
        pipeline("put", name, config)
        pipeline("test", name, "--payload", "payload.json", "--path", path)
        pipeline("publish", name)

    publish("healthy", str(CONFIG), "/call")
    hooks = scene.server()
    for version in ("old", "new"):
        output = {"http_client": {"url": f"{hooks.url}/{version}"}}
        config = {
            "input": {"http_server": {"path": "/hook"}},
            "output": {"label": version, "spool": {"output": output}},
        }
        publish("troubled", scene.launcher.write(json.dumps(config)), "/hook")
    hooks.answer(Reply(400))
    scene.eddy.post("refused", "/hook")
    scene.await_listed(1)
    pipeline("rollback", "troubled")
    hooks.answer(Reply())
    time.sleep(1)
    scene.journal("retry", "--all")
    scene.observe(2)
    eventually(
        lambda: hooks.bodies.count("refused") > 1 or scene.listed(),
        "the entry to be delivered or listed",
    )


FAULTS: dict[str, Fault] = {
    "bad-messages": _bad_messages,
    "bad-subscribers": _bad_subscribers,
    "missing-topic": _missing_topic,
    "oversized-message": _oversized_message,
    "fatal-message": _fatal_message,
    "service-outage": _service_outage,
    "rolled-back-entry": _rolled_back_entry,
}
