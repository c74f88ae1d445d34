"""`eddy replay`: what it sends, and what it takes for trouble."""

import gzip
import os
import pty
import re
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from harness import BINARY, Reply, eventually, free_port
from recordings import record, recording_proxy, save
from replays import SAME, TROUBLE, replay, send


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
