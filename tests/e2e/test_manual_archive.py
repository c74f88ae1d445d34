"""The pages on searching and replay, typed as they are written."""

import json

import manual_reader
from harness import Reply, eventually
from manual import covers
from recordings import record, search, store
from shop import as_json

reader = manual_reader.reader


@covers("searching.md", "start", "commands")
def test_recording_and_searching(reader, upstream, start, commands):
    upstream.answer(Reply(503))
    command = ["bash", "-c", "exec " + reader.localize(start)]
    proxy = reader.eddy.spawn(command, reader.ports[8080], **reader.variables)
    eventually(proxy.is_listening, "eddy proxy to listen")
    proxy.post("order 4211", "/orders/1")
    heading, row, whole, _, endpoint, total = reader.shell(commands).splitlines()
    assert (heading.split()[0], row.split()[2]) == ("TIME", "503")
    assert json.loads(whole)["request"]["body"] == "order 4211"
    assert (endpoint.split()[:3], total.split()[3]) == (["POST", "/orders/{id}", "1"], "100.0%")
    assert len(json.loads((reader.eddy.folder / "failures.har").read_text())["log"]["entries"]) == 1


@covers("searching.md#the-embedded-archive", "config")
def test_a_route_archives_to_a_folder(reader, config):
    reader.front(config).post("hello")
    assert search(reader.eddy, "traffic")[0]["response"]["body"] == "up:hello"


@covers("searching.md#the-format", "command")
def test_standard_tools(reader, command):
    store(reader.eddy, [record(1, "/a"), record(2, "/b")])
    assert reader.shell(command) == "/a\n/b\n"


@covers("searching.md#erasing-a-persons-records", "command")
def test_erasing(reader, command):
    store(reader.eddy, [record(1, request={"body": "ada@example.com"}), record(2)])
    assert reader.shell(command) == "Records erased: 1\n"


@covers("replay.md", "command")
def test_replaying(reader, command):
    store(reader.eddy, [record(1)])
    assert reader.shell(command).endswith("No differences.\n")
    assert "No differences." in (reader.eddy.folder / "diff.html").read_text()


@covers("replay.md#credentials", "command")
def test_fresh_credentials(reader, second_upstream, command):
    headers = {"Authorization": "***", "Cookie": "***"}
    hidden = [f"request.headers.{name}" for name in headers] + ["request.target.key"]
    store(reader.eddy, [record(1, "/?key=***", request={"headers": headers}, redacted=hidden)])
    reader.shell("export TOKEN=t API_KEY=k\n", command)
    sent = second_upstream.only_request
    assert (sent.target, sent.headers["Authorization"]) == ("/?key=k", "Bearer t")
    assert "Cookie" not in sent.headers


@covers("replay.md#comparing-live-traffic", "config", "sample")
def test_comparing_live_traffic(reader, upstream, second_upstream, config, sample):
    for total, service in ((12, upstream), (13, second_upstream)):
        other = {"request_id": total, "ssn": total, "items": [{"updated": total}]}
        service.answer(as_json({"total": total} | other))
    reader.front(config).get("/orders/7")
    (report,) = eventually(lambda: reader.eddy.json_lines("differences.jsonl"), "a report")
    varying = {"id": "", "time": ""}
    assert report | varying == json.loads(sample) | varying
