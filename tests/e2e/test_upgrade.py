"""What release 0.1 stored opens whole. test_journal_damage.py has its journals.

`stored/release-0.1/served` is the folder of an `eddy serve` that was killed. It hosted:

- `hook`, a webhook whose versions answer `first` and `second`, and whose draft answers `draft`;
- `notes`, which caches, stores and archives a body in capitals, and had `tea` for the key `a`;
- `changes`, which polls, and whose one record was refused.
"""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import jwt
import pytest

from harness import Reply, eventually
from hosting import Host

SERVED = Path(__file__).parent / "stored/release-0.1/served"
USER = json.loads((SERVED / "user.json").read_text())


@pytest.fixture
def host(eddy, upstream):
    shutil.copytree(SERVED, eddy.folder, dirs_exist_ok=True)
    # An expiry names a file by its place and inode, and a copy has others.
    with closing(sqlite3.connect(eddy.folder / "data/file_put.db")) as index, index:
        for name, expires in (("a.txt", 2**42), ("test.txt", 1)):
            found = (eddy.folder / "files" / name).stat()
            index.execute(
                "UPDATE expiring SET directory = ?, inode = ?, modified = ?, expires = ?"
                " WHERE name = ?",
                (str(eddy.folder / "files"), found.st_ino, found.st_mtime_ns, expires, name),
            )
    upstream.answer(Reply(body='{"items": [], "next": null}'))
    restored = Host(eddy).start()
    restored.secret = USER["client_secret"]
    return restored


def test_a_hosted_pipeline_keeps_its_versions_and_its_draft(host):
    assert host.hook("hook", {}).text == "second"
    host("rollback", "hook")
    assert host.hook("hook", {}).text == "first"
    assert "draft" in host.test("hook").stdout


def test_a_user_keeps_its_secret_and_its_tokens(host):
    form = "grant_type=client_credentials&client_id={client_id}&client_secret={client_secret}"
    as_form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert host.post("/api/v1/oauth/token", form.format(**USER), as_form).status == 200

    key = json.loads((SERVED / "data/users/signing-key.json").read_text())["key"]
    claims = jwt.decode(USER["token"], key, ["HS256"], {"verify_exp": False, "verify_iat": False})
    renewed = jwt.encode(claims | {"iat": int(time.time()), "exp": int(time.time()) + 60}, key)
    headers = {"Authorization": f"Bearer {renewed}", "syncariid": "acme"}
    assert host.post("/hooks/hook", "{}", headers).text == "second"


def test_a_cached_result_is_still_used(host):
    assert host.post("/notes?key=a", "coffee").text == "TEA"


def test_files_expire_when_they_are_due(eddy, host):
    eventually(lambda: not (eddy.folder / "files/test.txt").exists(), "the file to expire")
    assert (eddy.folder / "files/a.txt").read_text() == "TEA"


@pytest.mark.usefixtures("host")
def test_polling_resumes_at_the_cursor(upstream):
    upstream.await_requests(1)
    assert upstream.requests[0].target == "/changes?after=page-2"


def test_a_dead_letter_can_be_sent_again(eddy, upstream, host):
    # Release 0.1 did not record whether a processor had failed, so the component must be named.
    retried = eddy.command("journal", "retry", "--all", "--to", "copies", EDDY_DATA_DIR=host.data)
    assert retried.returncode == 0
    upstream.await_requests(2)
    assert [one.body for one in upstream.requests if one.target == "/copies"] == [b'{"id":7}']


def test_old_and_new_records_are_searched_together(eddy, host):
    assert host.post("/notes?key=b", "jam").status == 200
    found = eddy.command("archive", "search", "archive.jsonl", "--json").stdout.splitlines()
    assert [json.loads(line)["response"]["body"] for line in found] == ["{}", "TEA", "JAM"]
