"""A journal that is damaged, removed, or shared by many queues."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from harness import Reply, eventually
from harness.wire import Request
from isolation.scene import TROUBLED, Fault, Scene
from isolation.tenant import expect

_PAGE = 4096
# More than the entries of two pages.
_MOST_LOST = 25


class _Backlog:
    """The troubled tenant's events, which wait in the journal while the service is down."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._sent: set[str] = set()
        self._delivered: set[str] = set()
        self.file = scene.folder / "eddy-data/journal.db"
        scene.tenant.serve_stranger = self._receive
        scene.service.stop()
        scene.start()

    def post(self, count: int) -> None:
        first = len(self._sent)
        events = [{"stored": f"<{n}>", "text": "x" * 400} for n in range(first, first + count)]
        self._scene.post_events(events)
        self._sent.update(map(json.dumps, events))

    def deliver(self) -> None:
        """Restarts eddy. Each event must arrive unchanged, or be reported as lost or set aside."""
        scene, sent = self._scene, self._sent
        scene.service.start()
        scene.restart()
        scene.observe()

        def accounted_for() -> bool:
            lost = sum(map(int, re.findall(r' lost="?(\d+)', scene.eddy.log)))
            return len(sent - self._delivered) <= min(lost + scene.set_aside(), _MOST_LOST)

        eventually(accounted_for, "each stored event to be delivered or reported")
        expect(self._delivered <= sent, "an altered event was delivered")

    def _receive(self, request: Request) -> Reply:
        self._delivered.add(request.text)
        return Reply()


def _overwrite(file: Path, offset: int, data: bytes) -> None:
    with file.open("r+b") as opened:
        opened.seek(offset)
        opened.write(data)


def _any_event_in(file: Path, scene: Scene) -> int:
    """Returns the offset of a byte in the text of one of the events."""
    found = list(re.finditer(rb'>", "text": "xx', file.read_bytes()))
    return scene.chance.choice(found).end() - 1


def _zero_a_page(file: Path, scene: Scene) -> None:
    _overwrite(file, _any_event_in(file, scene) // _PAGE * _PAGE, bytes(_PAGE))


def _change_a_byte(file: Path, scene: Scene) -> None:
    _overwrite(file, _any_event_in(file, scene), b"y")


def _cut_short(file: Path, _: Scene) -> None:
    file.write_bytes(file.read_bytes()[: -2 * _PAGE])


def _damaging_the_file(damage: Callable[[Path, Scene], None]) -> Fault:
    def fault(scene: Scene) -> None:
        backlog = _Backlog(scene)
        backlog.post(300)
        # A clean stop moves everything from the write-ahead log into the file.
        scene.eddy.terminate()
        expect(scene.eddy.wait() == 0, "eddy did not shut down cleanly")
        damage(backlog.file, scene)
        backlog.deliver()

    return fault


def _damaged_log(scene: Scene) -> None:
    backlog = _Backlog(scene)
    # Few enough that SQLite has not yet copied the log into the file.
    backlog.post(100)
    scene.kill()
    _change_a_byte(backlog.file.with_name("journal.db-wal"), scene)
    backlog.deliver()


def _removed_directory(scene: Scene) -> None:
    backlog = _Backlog(scene)
    backlog.post(100)
    shutil.rmtree(backlog.file.parent.rename(scene.folder / "removed"))
    backlog.post(200)
    scene.kill()
    backlog.deliver()


def _many_spools(scene: Scene) -> None:
    cases = [
        {
            "check": f"this.to == {n}",
            "output": {"label": f"s{n}", "spool": {"output": {"drop": {}}}},
        }
        for n in range(1000)
    ]
    scene.start({TROUBLED: {"switch": {"cases": cases}}})
    with scene.eddy.connect() as caller:
        statuses = {caller.post(json.dumps({"to": n}), "/troubled").status for n in range(1000)}
    expect(statuses == {200}, f"the spools' callers got {statuses}")
    scene.observe()


FAULTS: dict[str, Fault] = {
    "zeroed-page": _damaging_the_file(_zero_a_page),
    "changed-byte": _damaging_the_file(_change_a_byte),
    "shortened-file": _damaging_the_file(_cut_short),
    "damaged-log": _damaged_log,
    "removed-directory": _removed_directory,
    "many-spools": _many_spools,
}
