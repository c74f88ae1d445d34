"""The pipelines of configs/cookbook, which use only what Bento has too."""

import gzip
import hashlib
import hmac
import io
import json
import subprocess
import zipfile

import jwt

from harness import ROOT, Reply, assert_problem, eventually, in_parallel

COOKBOOK = ROOT / "configs/cookbook"


def recipe(name):
    return COOKBOOK / f"{name}.yaml"


def send(proxy, target, document):
    return proxy.post(json.dumps(document), target)


def reply(document):
    return Reply(body=json.dumps(document))


def produce(kafka, *records):
    """Each record is `key=value`."""
    command = ["kcat", "-P", "-b", kafka.bootstrap, "-t", kafka.topic, "-K", "="]
    subprocess.run(command, input="\n".join(records), text=True, check=True, timeout=30)


def await_values(kafka, topic, count):
    def enough():
        values = kafka.values(topic)
        return values if len(values) >= count else None

    return eventually(enough, f"{count} records in {topic}", timeout=60)


def test_they_lint_without_a_warning_and_their_own_tests_pass(eddy):
    linted = eddy.command("lint", COOKBOOK)
    assert (linted.returncode, linted.stderr) == (0, "")
    tested = eddy.command("test", COOKBOOK)
    assert (tested.returncode, tested.stdout.count("succeeded")) == (0, 4), tested.stdout


def test_enrich_orders(eddy, upstream):
    upstream.handler = lambda r: reply({"tier": "gold" if r.target.endswith("/7") else "basic"})
    proxy = eddy(recipe("enrich_orders"))
    items = [{"price": 250, "count": 2}, {"price": 100, "count": 5}]
    orders = [send(proxy, "/orders", {"customer_id": n, "items": items}).json() for n in (7, 8, 7)]
    assert [order["total"] for order in orders] == [900, 1000, 900]
    assert [request.target for request in upstream.requests] == ["/customers/7", "/customers/8"]


def test_dedupe_events(eddy, mock_kafka):
    proxy = eddy(recipe("dedupe_events"))
    assert [send(proxy, "/events", {"id": n}).status for n in "abab"] == [200] * 4
    assert sorted(mock_kafka.values()) == ['{"id": "a"}', '{"id": "b"}']


def test_csv_upload(eddy, mock_kafka):
    rows = '\ufeffname,email,age\r\n"Doe, J ",J@Example.com,41\r\nNone,,3\r\nZoë,z@example.com,\r\n'
    assert eddy(recipe("csv_upload")).post(rows, "/contacts").json() == {"imported": 2}
    assert sorted(mock_kafka.values()) == [
        '{"age":41,"email":"j@example.com","name":"Doe, J"}',
        '{"age":null,"email":"z@example.com","name":"Zoë"}',
    ]


def test_bulk_index(eddy, upstream):
    proxy = eddy(recipe("bulk_index"), BATCH_SIZE=3, BATCH_PERIOD="1h")
    statuses = in_parallel(3, lambda n: send(proxy, "/documents", {"id": n}).status)
    assert statuses == [200] * 3
    text = gzip.decompress(upstream.only_request.body).decode()
    lines = [json.loads(line) for line in text.splitlines()]
    assert text.endswith("\n")
    assert lines[::2] == [{"index": {"_id": document["id"]}} for document in lines[1::2]]
    assert sorted(document["id"] for document in lines[1::2]) == [0, 1, 2]


def test_validate_signups(eddy):
    proxy = eddy(recipe("validate_signups"))
    refused = send(proxy, "/signups", {"email": "a@example.com", "age": 12})
    assert refused.status == 422
    assert "age" in refused.json()["error"]
    assert proxy.post("not JSON", "/signups").status == 422
    accepted = send(proxy, "/signups", {"email": "b@example.com"})
    assert accepted.status == 201
    assert eddy.json_lines("signups.jsonl") == [accepted.json()]


def test_kafka_to_service(eddy, mock_kafka, upstream):
    mock_kafka.create_topic("refused")
    upstream.handler = lambda r: Reply(400 if r.target.endswith("bad") else 204)
    produce(mock_kafka, 'good={"n":1}', 'bad={"n":2}')
    eddy(recipe("kafka_to_service"))
    (refused,) = map(json.loads, await_values(mock_kafka, "refused", 1))
    assert refused["order"] == {"n": 2}
    assert "400" in refused["reason"]
    upstream.await_requests(2)
    assert sorted((r.method, r.target) for r in upstream.requests) == [
        ("PUT", "/orders/bad"),
        ("PUT", "/orders/good"),
    ]


def test_kafka_router(eddy, mock_kafka):
    for topic in ("clicks", "views", "unreadable"):
        mock_kafka.create_topic(topic)
    produce(mock_kafka, 'k={"type":"ping"}', "k=<xml>", 'k={"type":"Click"}', 'k={"type":"view"}')
    eddy(recipe("kafka_router"))
    assert await_values(mock_kafka, "views", 1) == ['{"source":"test","type":"view"}']
    assert await_values(mock_kafka, "clicks", 1) == ['{"source":"test","type":"Click"}']
    assert await_values(mock_kafka, "unreadable", 1) == ["<xml>"]


def test_xml_facade(eddy, upstream):
    depots = (
        '<depot name="A"><count>3</count></depot><depot name="B&amp;C"><count>4</count></depot>'
    )
    upstream.answer(Reply(body=f'<?xml version="1.0"?>\n<stock>{depots}</stock>'))
    assert eddy(recipe("xml_facade")).get("/stock/a%3Cb").json() == {
        "sku": "a<b",
        "depots": [{"name": "A", "count": 3}, {"name": "B&C", "count": 4}],
        "total": 7,
    }
    assert upstream.bodies == ["<query><sku>a&lt;b</sku></query>"]


def test_zip_manifest(eddy):
    files = {"a.txt": b"text", "deep/b.bin": bytes(range(256)) * 400}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in {**files, "__MACOSX/._a.txt": b"x"}.items():
            archive.writestr(name, data)
    proxy = eddy(recipe("zip_manifest"))
    assert proxy.post(packed.getvalue(), "/archives").json() == [
        {"name": name, "bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in files.items()
    ]
    assert_problem(proxy.post("no archive", "/archives"), 400)


def test_access_logs(eddy):
    line = '192.0.2.1 - - [31/Dec/2023:23:30:00 -0100] "GET %s HTTP/1.1" %d 12\n'
    (eddy.folder / "logs").mkdir()
    (eddy.folder / "logs/a.log").write_text(line % ("/fine", 200) + "junk\n" + line % ("/a?b", 502))
    done = eddy.run(recipe("access_logs"))
    assert done.returncode == 0
    assert json.loads(done.stdout) == {
        "file": "a.log",
        "at": "2024-01-01T00:30:00Z",
        "path": "/a",
        "status": 502,
    }
    assert "skipping a line of" in done.stderr


def test_redact(eddy, upstream):
    proxy = eddy(recipe("redact"))
    assert send(proxy, "/reports", [{"ssn": 1, "by": {"mail": "a@example.com"}}]).status == 200
    assert_problem(proxy.post('{"password": "cut off', "/reports"), 400)
    assert upstream.bodies == ['[{"by":{"mail":"***@example.com"}}]']


def test_local_times(eddy):
    proxy = eddy(recipe("local_times"))
    for start in (1719838800, "2024-07-01T15:00:00+02:00", "01.07.2024 13:00"):
        meeting = {"start": start, "length": "1h30m", "zones": ["Asia/Kolkata", "Europe/London"]}
        assert send(proxy, "/meetings", meeting).json() == {
            "ends": "2024-07-01T14:30:00Z",
            "starts": ["Mon 18:30 IST", "Mon 14:00 BST"],
        }


def test_all_pages(eddy, upstream):
    upstream.answer(
        reply({"items": [{"id": 3}, {"id": 1}], "next": "a&b"}), reply({"items": [{"id": 2}]})
    )
    assert eddy(recipe("all_pages")).get("/items").json() == [{"id": 1}, {"id": 2}, {"id": 3}]
    assert [r.target for r in upstream.requests] == ["/items?cursor=start", "/items?cursor=a%26b"]


def test_bulk_lookup(eddy, upstream):
    upstream.handler = lambda r: Reply(404) if r.target.endswith("/2") else reply({"at": r.target})
    assert send(eddy(recipe("bulk_lookup")), "/lookup", {"ids": [3, 2, 3, 1]}).json() == [
        {"at": "/products/3"},
        {"id": 2, "status": 404},
        {"at": "/products/1"},
    ]


def test_files_by_tenant(eddy):
    events = [("a", "2024-01-01T23:30:00-01:00"), ("b", 1704067200), ("a", 1704153600)]
    lines = "".join(json.dumps({"tenant": tenant, "at": at}) + "\n" for tenant, at in events)
    proxy = eddy(recipe("files_by_tenant"))
    assert proxy.post(lines, "/events").status == 200
    assert eddy.json_lines("events/a/2024-01-02.jsonl") == [{"at": events[n][1]} for n in (0, 2)]
    assert eddy.json_lines("events/b/2024-01-01.jsonl") == [{"at": 1704067200}]
    assert_problem(send(proxy, "/events", {"tenant": "..", "at": 0}), 400)


def test_key_value_store(eddy):
    proxy = eddy(recipe("key_value_store"))
    assert proxy.get("/keys/greeting").text == "hello"
    assert proxy.request("PUT", "/keys/a", b"\x00\xff").status == 200
    assert proxy.get("/keys/a").body == b"\x00\xff"
    assert proxy.request("DELETE", "/keys/a").status == 200
    assert proxy.get("/keys/a").status == 404


def test_rate_with_default(eddy, upstream):
    upstream.answer(Reply(503), Reply(503), reply({"rate": 1.5}), Reply(503))
    proxy = eddy(recipe("rate_with_default"))
    results = [send(proxy, "/convert", {"currency": "GBP", "amount": 3}).json() for _ in range(2)]
    assert results == [
        {"amount": "4.50", "estimated": False},
        {"amount": "3.75", "estimated": True},
    ]
    assert len(upstream.requests) == 6


def test_session_tokens(eddy):
    proxy = eddy(recipe("session_tokens"), PARTNER_SECRET="p" * 32, SESSION_SECRET="s" * 32)

    def swap(secret, **claims):
        token = jwt.encode({"sub": "u1", "roles": ["write", "read"], **claims}, secret)
        return proxy.post("", "/session", {"Authorization": f"Bearer {token}"})

    session = jwt.decode(swap("p" * 32).json()["token"], "s" * 32, ["HS256"])
    assert (session["sub"], session["scope"]) == ("u1", "read write")
    refused = [swap("x" * 32), swap("p" * 32, exp=1), proxy.post("", "/session")]
    assert [response.status for response in refused] == [401] * 3


def test_push_to_chat(eddy, upstream):
    proxy = eddy(recipe("push_to_chat"), HOOK_SECRET="secret")
    commits = [{"id": "0123456789", "message": "Fix it\n\nAt last."}]
    body = json.dumps({"ref": "refs/heads/main", "repository": {"name": "app"}, "commits": commits})

    def hook(event, secret):
        signature = hmac.new(secret, body.encode(), "sha256").hexdigest()
        headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}
        return proxy.post(body, "/hooks/push", headers).status

    assert [hook("push", b"wrong"), hook("ping", b"secret"), hook("push", b"secret")] == [
        400,
        200,
        200,
    ]
    assert json.loads(upstream.only_request.body) == {
        "text": "app: 1 new on main\n- 0123456 Fix it"
    }


def test_sensor_windows(eddy, mock_kafka):
    proxy = eddy(recipe("sensor_windows"), WINDOW_SIZE=3, WINDOW="1h")
    for sensor, reading in [("a", 1), ("b", 7), ("a", 2)]:
        assert send(proxy, "/readings", {"sensor": sensor, "value": reading}).status == 200
    assert sorted(await_values(mock_kafka, mock_kafka.topic, 2)) == [
        '{"count":1,"max":7,"mean":7,"sensor":"b"}',
        '{"count":2,"max":2,"mean":1.5,"sensor":"a"}',
    ]
    assert proxy.metrics()("readings_total", sensor="a") == 2
