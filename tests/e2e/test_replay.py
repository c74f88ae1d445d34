"""`eddy replay`: what it sends, how it compares, and what it reports."""

import gzip
import json
import os
import pty
import re
import signal
import stat
import subprocess
import time
from contextlib import suppress
from html.parser import HTMLParser
from uuid import uuid4

import pytest

from harness import BINARY, HANG_UP, Raw, Reply, eventually, free_port
from recordings import record, recording_proxy, save
from shop import REGRESSIONS, Shop, as_json, traffic

SAME, DIFFERENT, TROUBLE = 0, 1, 2


def replay(eddy, source, target, *flags):
    return eddy.command("replay", source, "--to", target.url, *flags)


def send(eddy, records, target, *flags):
    return replay(eddy, save(eddy, records), target, "--no-compare", "--concurrency", "1", *flags)


def reported(done):
    """Each endpoint, field and change of a report, with its count."""
    found = {}
    for endpoint, rows in re.findall(r"^(\w+ /.*)\n  FIELD .*\n((?:  .*\n)+)", done.stdout, re.M):
        for row in rows.splitlines():
            field, change, count, *_ = re.split(r"  +", row.strip())
            found[endpoint, field, change] = int(count)
    return found


def answered(number, document, **fields):
    headers = {"Content-Type": "application/json"}
    return record(number, response={"headers": headers, "body": json.dumps(document)}, **fields)


class TestAShop:
    @pytest.fixture
    def recorded(self, eddy, upstream):
        upstream.handler = Shop(seed=1)
        with recording_proxy(eddy, upstream.url).connect() as connection:
            for target in traffic(200):
                connection.send(f"GET {target} HTTP/1.1\r\nHost: shop\r\n\r\n".encode())
                assert connection.response("GET").status == 200
        upstream.handler = Shop(seed=2)
        return ["traffic", "--baseline", upstream.url]

    def test_all_ten_regressions_are_reported_and_nothing_else(
        self, eddy, recorded, second_upstream
    ):
        second_upstream.handler = Shop(seed=3, bugs=REGRESSIONS)
        done = eddy.command("replay", *recorded, "--to", second_upstream.url)
        found = reported(done)
        assert (done.returncode, set(found)) == (DIFFERENT, set(REGRESSIONS.values()))
        assert sorted(found.values()) == [2] * 7 + [200] * 3

    def test_an_unchanged_service_has_none(self, eddy, recorded, second_upstream):
        second_upstream.handler = Shop(seed=3)
        done = eddy.command("replay", *recorded, "--to", second_upstream.url)
        assert (done.returncode, done.stdout.splitlines()[-1]) == (SAME, "No differences.")


class TestSending:
    def test_a_request_goes_as_it_was_recorded(self, eddy, upstream, second_upstream):
        headers = {"Host": "shop", "X-Tenant": "7", "Content-Encoding": "gzip"}
        recording_proxy(eddy, upstream.url).post(gzip.compress(b"\0\xff"), "/a%2Fb?q=%20", headers)
        flags = ["--to", second_upstream.url + "/v2/", "--methods", "post", "--no-compare"]
        assert eddy.command("replay", "traffic", *flags).returncode == SAME
        again = second_upstream.only_request
        assert (again.method, again.target, again.body) == ("POST", "/v2/a%2Fb?q=%20", b"\0\xff")
        assert (again.headers["X-Tenant"], "Content-Encoding" in again.headers) == ("7", False)
        assert again.headers["Host"] == f"127.0.0.1:{second_upstream.port}"

    def test_only_safe_methods_are_sent_by_default(self, eddy, upstream):
        upstream.answer(Reply())
        methods = ["GET", "POST", "HEAD", "DELETE", "POST", "CONNECT"]
        done = send(
            eddy, [record(n, request={"method": m}) for n, m in enumerate(methods)], upstream
        )
        assert [request.method for request in upstream.requests] == ["GET", "HEAD"]
        assert "Skipped 2: the method is POST; see --methods." in done.stdout

    def test_nothing_goes_to_another_url(self, eddy, upstream, second_upstream):
        upstream.answer(Reply(307, headers={"Location": second_upstream.url}))
        other = second_upstream.url.removeprefix("http:")
        targets = [other, second_upstream.url + "/x", "/../admin", "/%2e%2e/admin", "/a b\r\nX: y"]
        targets += ["/%zz/../../admin", "/%2e%2e/admin/%", "/..#"]
        records = [
            record(n, one, request={"headers": {"Host": other[2:]}})
            for n, one in enumerate(targets)
        ]
        done = send(eddy, records, upstream)
        assert ([one.target for one in upstream.requests], second_upstream.requests) == (
            [other],
            [],
        )
        assert "Skipped 7: its URL or Host is not valid." in done.stdout

    @pytest.mark.parametrize(
        ("request_parts", "reason", "mend"),
        [
            (
                ("GET", "/", "", {"Authorization": "Bearer old"}),
                "the header Authorization is masked",
                ["-H", "authorization: Bearer new"],
            ),
            (
                ("GET", "/", "", {"Cookie": "sid=old"}),
                "the header Cookie is masked",
                ["--mapping", 'root.request.headers.Cookie = "sid=new"'],
            ),
            (
                ("GET", "/?token=old", "", {}),
                "the URL is masked",
                [
                    "--mapping",
                    'root.request.target = this.request.target.replace_all("***", "new")',
                ],
            ),
            (
                ("PUT", "/", '{"password":"old"}', {}),
                "the body is masked",
                ["--mapping", 'root.request.body = this.request.body.replace_all("***", "new")'],
            ),
        ],
        ids=["-H", "header", "URL", "body"],
    )
    def test_a_masked_request_waits_for_fresh_credentials(
        self, eddy, upstream, request_parts, reason, mend
    ):
        recording_proxy(eddy, upstream.url).request(*request_parts)
        flags = ["--no-compare", "--methods", "*"]
        for useless in ([], ["-H", "X-Other: 1", "--mapping", "root = this"]):
            done = replay(eddy, "traffic", upstream, *flags, *useless)
            assert (done.returncode, f"Skipped 1: {reason}" in done.stdout) == (TROUBLE, True)
        assert replay(eddy, "traffic", upstream, *flags, *mend).returncode == SAME
        _, again = upstream.requests
        whole = f"{again.target} {again.headers} {again.text}"
        assert ("new" in whole, "***" in whole) == (True, False)

    def test_a_cut_request_is_sent_only_if_asked_for(self, eddy, upstream):
        cut = {"body": "par", "body_truncated": True, "headers": {"Cookie": "***"}}
        records = [
            record(1, request=cut, redacted=["request.headers.Cookie"]),
            record(2, request={"body": None}),
        ]
        assert (
            "Skipped 2: the body is masked or cut"
            in send(eddy, records, upstream, "-H", "Cookie:").stdout
        )
        assert upstream.requests == []
        send(eddy, records, upstream, "--incomplete")
        assert (upstream.bodies, "Cookie" in upstream.requests[0].headers) == (["par", ""], False)

    def test_the_record_of_a_refusal_is_not_taken_for_a_whole_request(self, eddy, upstream):
        proxy = recording_proxy(eddy, upstream.url, "-s", 'routes.0.allow_ips=["10.0.0.0/8"]')
        assert proxy.get("/orders?dry=1").status == 403
        eventually(lambda: "403" in eddy.command("archive", "search", "traffic").stdout, "a record")
        assert (
            "Skipped 1: the record is only an outline" in replay(eddy, "traffic", upstream).stdout
        )
        assert upstream.requests == []

    def test_a_mapping_can_leave_records_out_and_its_failure_is_trouble(self, eddy, upstream):
        mapping = 'root = match this.request.path { "/a" => deleted(), "/b" => throw("no") }'
        records = [record(n, path) for n, path in enumerate(["/a", "/b", "/c"])]
        done = send(eddy, records, upstream, "--mapping", mapping)
        assert (done.returncode, upstream.only_request.target) == (TROUBLE, "/c")

    def test_concurrency_is_reached_and_not_passed(self, eddy, upstream):
        upstream.hold()
        flags = ["--to", upstream.url, "--no-compare", "--concurrency", "3"]
        run = eddy.spawn(
            [str(BINARY), "replay", save(eddy, map(record, range(9))), *flags], free_port()
        )
        upstream.await_requests(3)
        time.sleep(0.2)
        assert len(upstream.requests) == 3
        upstream.release()
        assert (run.wait(), len(upstream.requests)) == (SAME, 9)

    @pytest.mark.parametrize("flags", [("--rate", "10"), ("--speed", "10")])
    def test_a_pace_spreads_the_requests(self, eddy, upstream, flags):
        start = time.monotonic()
        assert send(eddy, map(record, range(8)), upstream, *flags).returncode == SAME
        assert (time.monotonic() - start >= 0.7, len(upstream.requests)) == (True, 8)

    def test_an_interrupt_ends_a_wait_and_reports_what_was_sent(self, eddy, upstream):
        flags = [save(eddy, [record(0), record(9999)]), "--to", upstream.url, "--speed", "1"]
        run = eddy.spawn([str(BINARY), "replay", *flags], free_port())
        upstream.await_requests(1)
        run.process.send_signal(signal.SIGINT)
        assert run.wait() == TROUBLE
        assert run.stdout.startswith("Sent 1 request in")

    def test_a_terminal_gets_a_progress_bar(self, eddy, upstream):
        ours, theirs = pty.openpty()
        flags = [
            save(eddy, map(record, range(6))),
            "--to",
            upstream.url,
            "--rate",
            "10",
            "--no-compare",
        ]
        subprocess.run(
            [BINARY, "replay", *flags], cwd=eddy.folder, stderr=theirs, check=True, timeout=20
        )
        os.close(theirs)
        drawn = b""
        with suppress(OSError), os.fdopen(ours, "rb", 0) as terminal:
            while piece := terminal.read(4096):
                drawn += piece
        assert re.search(rb"\r\[=+ +\] +\d+%  \d sent", drawn)

    def test_tls_is_verified(self, eddy, upstream, authority):
        upstream.use_tls(authority.issue("127.0.0.1").server_context())
        flags = [
            "replay",
            save(eddy, [record(1)]),
            "--to",
            f"https://127.0.0.1:{upstream.port}",
            "--no-compare",
        ]
        assert "certificate" in eddy.command(*flags).stdout
        assert upstream.requests == []
        assert eddy.command(*flags, "--ca-file", authority.cert).returncode == SAME
        assert eddy.command(*flags, "--insecure").returncode == SAME


class TestTrouble:
    @pytest.mark.parametrize(
        "flags",
        [
            "--no-such-flag",
            "--rate 0",
            "--to ftp://x",
            "-H x",
            "--ignore a..b",
            "--status 5",
            "--report /proc/x/y",
            "--timeout 5",
            "--status 418",
        ],
    )
    def test_a_wrong_flag_is_never_taken_for_a_difference(self, eddy, upstream, flags):
        target = [] if "--to " in flags else ["--to", upstream.url]
        done = eddy.command("replay", save(eddy, [record(1)]), *target, *flags.split())
        assert (done.returncode, upstream.requests) == (TROUBLE, [])

    def test_a_missing_source(self, eddy, upstream):
        assert replay(eddy, "missing", upstream).returncode == TROUBLE

    @pytest.mark.parametrize("down", ["--to", "--baseline"])
    def test_a_service_that_is_down_ends_the_run_early(self, eddy, upstream, down):
        urls = {
            "--to": upstream.url,
            "--baseline": upstream.url,
            down: f"http://127.0.0.1:{free_port()}",
        }
        done = eddy.command("replay", save(eddy, map(record, range(500))), *sum(urls.items(), ()))
        assert (done.returncode, "refused" in done.stdout.splitlines()[-1]) == (TROUBLE, True)
        assert len(upstream.requests) < 100

    def test_records_without_responses_prove_nothing(self, eddy, upstream):
        done = replay(eddy, save(eddy, [record(1, status=None)]), upstream)
        assert (done.returncode, "no record has a response" in done.stdout) == (TROUBLE, True)


class TestComparing:
    @staticmethod
    def changes(eddy, upstream, stored, reply, *flags):
        upstream.answer(reply)
        done = replay(eddy, save(eddy, [stored]), upstream, *flags)
        found = {f"{field}: {change}" for _, field, change in reported(done)}
        assert done.returncode == (DIFFERENT if found else SAME), done.stdout
        return found

    @pytest.mark.parametrize(
        ("flags", "expected"),
        [
            ([], {"body.id: value", "body.rows[].at: value", "body.rows: order"}),
            (["--ignore", "id", "--ignore", "body.rows[].at"], {"body.rows: order"}),
            (["--ignore", "rows.*.at", "--ignore-order"], {"body.id: value"}),
            (["--ignore", "body", "--compare-header", "etag"], {"headers.Etag: extra"}),
        ],
    )
    def test_against_the_recording(self, eddy, upstream, flags, expected):
        stored = answered(
            1, {"id": 1, "n": 1.0, "rows": [{"k": "a", "at": 1}, {"k": "b", "at": 2}]}
        )
        body = gzip.compress(
            b'{"rows": [{"at": 3, "k": "b"}, {"at": 4, "k": "a"}], "n": 1, "id": 2}'
        )
        headers = {"Content-Type": "Application/JSON", "Content-Encoding": "gzip", "ETag": "1"}
        assert self.changes(eddy, upstream, stored, Reply(200, body, headers), *flags) == expected

    @pytest.mark.parametrize(
        ("reply", "expected"),
        [
            (Reply(body="a\nb"), set()),
            (Reply(body="a\nc"), {"body: value"}),
            (Reply(body="a"), {"body: length"}),
            (Reply(body="{}"), {"body: type text to JSON"}),
            (
                Reply(body="a\nb", headers={"Content-Encoding": "gzip"}),
                {"body: type text to cut or unreadable"},
            ),
            (Reply(404, "other"), {"status: 200 to 404"}),
        ],
    )
    def test_a_body_that_is_not_json(self, eddy, upstream, reply, expected):
        assert self.changes(eddy, upstream, record(1, response={"body": "a\nb"}), reply) == expected

    @pytest.mark.parametrize(
        "broken",
        [HANG_UP, Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\npart", close=False)],
        ids=["hangs up", "never ends"],
    )
    def test_a_broken_response_is_a_difference_and_holds_up_no_other(self, eddy, upstream, broken):
        upstream.handler = lambda request: broken if request.target == "/1" else Reply()
        records = [record(n, f"/{n}") for n in range(5)]
        done = replay(eddy, save(eddy, records), upstream, "--timeout", "1s")
        assert reported(done) == {("GET /{id}", "status", "200 to no response"): 1}

    def test_an_event_stream_is_compared_by_its_head(self, eddy, upstream):
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: 2\n\n"
        stored = record(
            1, response={"headers": {"Content-Type": "text/event-stream"}, "body": "data: 1\n\n"}
        )
        assert self.changes(eddy, upstream, stored, Raw(head, close=False)) == set()

    @pytest.mark.parametrize("action", ["mask", "remove", "hash"])
    def test_masked_values_neither_differ_nor_come_to_light(self, eddy, upstream, action):
        def person(secret, name):
            return as_json({"name": name, "password": secret, "cards": [{"pan": secret, "n": 1}]})

        redact = {"fields": ["cards.*.pan"], "action": action} | (
            {"key": "k"} if action == "hash" else {}
        )
        archive = {"output": {"file_archive": {"directory": "traffic"}}, "redact": redact}
        upstream.answer(person("secret-1", "Ada"))
        eddy(json.dumps({"routes": [{"proxy": upstream.url, "archive": archive}]})).get("/")
        upstream.answer(person("secret-2", "Bob"))
        done = replay(eddy, "traffic", upstream, "--report", "diff.html")
        assert reported(done) == {("GET /", "body.name", "value"): 1}
        assert "secret-" not in (eddy.folder / "diff.html").read_text()

    def test_a_cut_recording_learns_its_noise_from_a_second_call(
        self, eddy, upstream, second_upstream
    ):
        upstream.handler = lambda _: as_json({"at": time.time_ns(), "n": 1})
        second_upstream.handler = lambda _: as_json({"at": time.time_ns(), "n": 2})
        cut = record(1, response={"body": '{"at', "body_truncated": True})
        done = replay(eddy, save(eddy, [cut]), second_upstream, "--baseline", upstream.url)
        assert (reported(done), len(upstream.requests)) == ({("GET /", "body.n", "value"): 1}, 2)

    @staticmethod
    def versions(eddy, upstream, candidate, service, *flags, count=100):
        """`service` gives a version's reply to the request of a number."""
        upstream.handler = lambda request: service(int(request.target[1:]), "baseline")
        candidate.handler = lambda request: service(int(request.target[1:]), "candidate")
        replies = [service(number, "recording") for number in range(count)]
        records = [
            record(
                n, f"/{n}", one.status, response={"body": one.body, "headers": dict(one.headers)}
            )
            for n, one in enumerate(replies)
        ]
        done = replay(eddy, save(eddy, records), candidate, "--baseline", upstream.url, *flags)
        return done, {f"{field}: {change}": n for (_, field, change), n in reported(done).items()}

    def test_one_edited_row_hides_no_regression(self, eddy, upstream, second_upstream):
        def service(number, version):
            edited = number == 99 and version != "recording"
            return as_json({"price": number + edited + (number == 7 and version == "candidate")})

        assert self.versions(eddy, upstream, second_upstream, service)[1] == {
            "body.price: value": 1
        }

    def test_a_noisy_item_excuses_no_other(self, eddy, upstream, second_upstream):
        def service(_, version):
            return as_json(
                [{"k": "trace", "v": str(uuid4())}, {"k": "price", "v": version == "candidate"}]
            )

        assert self.versions(eddy, upstream, second_upstream, service)[1] == {
            "body[].v: value": 100
        }

    @pytest.mark.parametrize(
        ("flags", "found"), [([], {"body.b: value": 1}), (["--ignore", "body.b"], {})]
    )
    def test_markup_is_compared_tag_by_tag(self, eddy, upstream, second_upstream, flags, found):
        def service(number, version):
            advert = "<i>Buy</i>\n" * (
                number % 3 == ["recording", "baseline", "candidate"].index(version)
            )
            price = 5 + (number == 7 and version == "candidate")
            page = f"{advert}<p><code>{uuid4()}</code><b>{price}</b></p>"
            return Reply(body=page, headers={"Content-Type": "text/html"})

        assert self.versions(eddy, upstream, second_upstream, service, *flags)[1] == found

    def test_two_services_that_refuse_everything_prove_nothing(
        self, eddy, upstream, second_upstream
    ):
        def service(_, version):
            return Reply(200 if version == "recording" else 401, "")

        done, _ = self.versions(eddy, upstream, second_upstream, service, count=5)
        assert (done.returncode, "check the credentials" in done.stdout) == (TROUBLE, True)

    def test_malformed_json_is_still_compared(self, eddy, upstream, second_upstream):
        def service(_, version):
            body = f'{{"v":{1 + (version == "candidate")},"x":NaN}}'
            return Reply(body=body, headers={"Content-Type": "application/json"})

        assert self.versions(eddy, upstream, second_upstream, service, count=3)[1] == {
            "body: value": 3
        }

    def test_fresh_credentials_and_named_fields_stay_out_of_a_report(self, eddy, upstream):
        upstream.answer(as_json({"echo": "you sent SECRET-1 and SECRET-2", "ssn": "SECRET-3"}))
        (eddy.folder / "diff.html").touch(0o644)
        flags = [
            "-H",
            "Authorization: Bearer SECRET-1",
            "-H",
            "Cookie: a=1; sid=SECRET-2",
            "--redact",
            "ssn",
        ]
        done = replay(
            eddy, save(eddy, [answered(1, {})]), upstream, *flags, "--report", "diff.html"
        )
        assert len(reported(done)) == 2
        assert "SECRET" not in done.stdout + (eddy.folder / "diff.html").read_text()
        assert stat.S_IMODE((eddy.folder / "diff.html").stat().st_mode) == 0o600

    def test_changes_since_the_recording_hide_no_regression(self, eddy, upstream, second_upstream):
        def current(request):
            number = int(request.target[1:])
            return {"price": number + (number < 30), "new": 1}

        def candidate(request):
            return as_json({"price": current(request)["price"] + (request.target == "/77")})

        upstream.handler = lambda request: as_json(current(request))
        second_upstream.handler = candidate
        records = [answered(n, {"price": n}, target=f"/{n}") for n in range(100)]
        done = replay(eddy, save(eddy, records), second_upstream, "--baseline", upstream.url)
        assert reported(done) == {
            ("GET /{id}", "body.new", "missing"): 100,
            ("GET /{id}", "body.price", "value"): 1,
        }


def test_the_report_is_one_private_page_on_which_text_stays_text(eddy, upstream):
    hostile = "</pre><script>alert(1)</script><img src=x>&lt;"
    upstream.answer(as_json({hostile: hostile, "total": 2}))
    stored = answered(1, {"total": 1}, target="/<svg/onload=alert(1)>", id=hostile)
    assert (
        replay(eddy, save(eddy, [stored]), upstream, "--report", "diff.html").returncode
        == DIFFERENT
    )

    class Page(HTMLParser):
        def __init__(self):
            super().__init__()
            self.tags, self.marked, self.text = [], [], ""

        def handle_starttag(self, tag, attributes):
            self.tags.append(tag)
            assert not [name for name, _ in attributes if name == "src" or name.startswith("on")]

        def handle_data(self, data):
            self.text += data
            if self.tags[-1:] == ["mark"] and data.strip():
                self.marked.append(data.strip())

    page = Page()
    page.feed((eddy.folder / "diff.html").read_text())
    assert ("script" in page.tags, page.tags.count("svg"), page.tags.count("polyline")) == (
        False,
        1,
        2,
    )
    assert {'"total": 1', '"total": 2', f'"{hostile}": "{hostile}"'} <= set(page.marked)
    assert stat.S_IMODE((eddy.folder / "diff.html").stat().st_mode) == 0o600
