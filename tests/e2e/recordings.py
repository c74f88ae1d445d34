"""Makes archives for the tests of `eddy archive` and `eddy replay`."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

from harness import BINARY, eventually, free_port

START = datetime(2026, 1, 1, tzinfo=UTC)


def moment(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def record(number, target="/", status=200, request=None, response=None, **fields):
    """The record of a request that came `number` seconds after `START`."""
    path, _, query = target.partition("?")
    sent = {"method": "GET", "scheme": "http", "protocol": "HTTP/1.1", "target": target}
    sent |= {"path": path, "query": query, "headers": {"Host": "shop"}, "body": "", "body_size": 0}
    received = {"status": status, "headers": {}, "body": "", "body_size": 0} | (response or {})
    return {
        "version": 2,
        "id": f"{number:032x}",
        "time": moment(number),
        "duration_ms": 1.5,
        "client_ip": "127.0.0.1",
        "error": None,
        "redacted": [],
        "request": sent | (request or {}),
        "response": received if status else None,
    } | fields


def as_lines(records):
    return "".join(json.dumps(one) + "\n" for one in records)


def save(eddy, records, name="records.jsonl"):
    (eddy.folder / name).write_text(as_lines(records))
    return name


def store(eddy, records, directory="traffic", **fields):
    """Passes records through a `file_archive`, which leaves one more segment."""
    output = {"file_archive": {"directory": directory} | fields}
    config = json.dumps({"input": {"stdin": {}}, "output": output})
    assert eddy.run(config, stdin=as_lines(records)).returncode == 0
    return directory


def segments(eddy, directory="traffic"):
    return sorted((eddy.folder / directory).glob("*.jsonl.zst"))


def unpacked(eddy, directory="traffic"):
    """What a standard tool reads in a folder."""
    text = subprocess.check_output(
        ["zstdcat", *segments(eddy, directory)], stdin=subprocess.DEVNULL
    )
    return [json.loads(line) for line in text.splitlines()]


def search(eddy, source, *flags):
    done = eddy.command("archive", "search", source, "--json", *flags)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def numbers(records):
    return [int(one["id"], 16) for one in records]


def recording_proxy(eddy, url, *flags, archive="traffic"):
    port = free_port()
    command = [str(BINARY), "proxy", "--threads", "2", "--listen", f"127.0.0.1:{port}", "--to", url]
    proxy = eddy.spawn([*command, "--archive", archive, *flags], port)
    eventually(proxy.is_listening, "eddy proxy to listen")
    return proxy


ORDERS = [
    record(0, "/orders/1"),
    record(1, "/orders/2?x=1", 503, request={"method": "POST", "body": "order 4211"}),
    record(2, "/orders/2/items", 404),
    record(3, "/users/7", 500, request={"body": None}),
    record(4, "/orders/3", None, error="timed out"),
    record(5, "/shop.Orders/Get", response={"grpc_status": 14}),
]
VERSION_1 = {
    "id": f"{9:032x}",
    "time": moment(9),
    "duration_ms": 2,
    "error": None,
    "request": {"method": "GET", "path": "/a b", "query": "q=1", "headers": {}, "body": ""},
    "response": {"status": 200, "headers": {}, "body": "old"},
}


def archive(eddy, *arguments):
    done = eddy.command("archive", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout
