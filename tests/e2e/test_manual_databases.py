"""The config in docs/databases.md."""

import sqlite3
from contextlib import closing

from manual import covers


@covers("databases.md", "config")
def test_a_note_is_stored_once(eddy, config):
    proxy = eddy(config)
    for body in ("first", "second"):
        assert proxy.post(f'{{"id": 1, "body": "{body}"}}', "/notes").status == 200
    with closing(sqlite3.connect(eddy.folder / "notes.db")) as notes:
        assert notes.execute("SELECT * FROM notes").fetchall() == [(1, "first")]
