"""`eddy replay` to an `h2c://` URL, and of gRPC calls."""

import json
from contextlib import closing, suppress

import grpc
import pytest

from grpc_service import Service, channel_to
from harness import BINARY, eventually, free_port
from harness.system import PATIENCE
from recordings import record, recording_proxy, save, search
from replays import DIFFERENT, SAME, TROUBLE, replay, reported

POSTS = ("--methods", "POST")


def test_requests_share_one_connection_and_are_compared(eddy, http2_upstream):
    records = [
        record(1, "/a%2Fb?q=1", response={"body": "same"}),
        record(2, "/b", request={"method": "PUT", "body": "sent"}, response={"body": "old"}),
    ]
    flags = ["--to", http2_upstream.url, "--methods", "*", "--concurrency", "1"]
    run = eddy.spawn([str(BINARY), "replay", save(eddy, records), *flags], free_port())
    peer = http2_upstream.accept()
    seen = []
    for body in ("same", "new"):
        stream = peer.next_request()
        request = stream.request()
        seen.append((request.method, request.target, request.body))
        stream.reply(200, body)
    assert (run.wait(), seen) == (DIFFERENT, [("GET", "/a%2Fb?q=1", b""), ("PUT", "/b", b"sent")])
    assert reported(run) == {("PUT /b", "body", "value"): 1}


class TestGrpc:
    @pytest.fixture
    def service(self):
        with closing(Service()) as server:
            yield server

    @pytest.fixture
    def calls(self, eddy, service):
        """Records a call of each kind."""
        proxy = recording_proxy(eddy, service.url)
        with channel_to(proxy.port) as channel:
            channel.unary_unary("/test.Echo/Unary")(b"\xff\0hi", timeout=PATIENCE)
            list(channel.unary_stream("/test.Echo/Split")(b"a b c", timeout=PATIENCE))
            for parts in ([b"a", b"b"], []):
                channel.stream_unary("/test.Echo/Join")(iter(parts), timeout=PATIENCE)
            list(channel.stream_stream("/test.Echo/Chat")(iter([b"a", b"b"]), timeout=PATIENCE))
            with suppress(grpc.RpcError):
                channel.unary_unary("/test.Echo/Missing")(b"", timeout=PATIENCE)
        eventually(lambda: len(search(eddy, "traffic")) == 6, "the records")
        return "traffic"

    @pytest.mark.parametrize("with_baseline", [False, True])
    def test_an_unchanged_service_is_the_same(self, eddy, service, calls, with_baseline):
        baseline = ["--baseline", service.url] if with_baseline else []
        done = replay(eddy, calls, service, *POSTS, *baseline)
        assert (done.returncode, done.stdout[:15]) == (SAME, "Sent 6 requests"), done.stdout

    def test_a_status_in_the_head_or_the_trailers_differs(self, eddy, service, calls):
        service.fails_with = grpc.StatusCode.NOT_FOUND
        done = replay(eddy, calls, service, *POSTS)
        assert reported(done) == {
            (f"POST /test.Echo/{method}", "status", "200 gRPC 0 to 200 gRPC 5"): 1
            for method in ("Unary", "Split")
        }
        assert "3 x 200, 3 x 400" in done.stdout

    def test_another_message_differs(self, eddy, service, calls):
        mapping = 'root.request.body = this.request.body.replace_all("b", "x")'
        flags = ["--path", "*/Chat", "--mapping", mapping]
        assert reported(replay(eddy, calls, service, *POSTS, *flags)) == {
            ("POST /test.Echo/Chat", "body", "value"): 1
        }

    def test_a_stream_that_was_cut_is_skipped(self, eddy, service):
        archive = {"output": {"file_archive": {"directory": "traffic"}}, "max_body": 100}
        proxy = eddy(json.dumps({"routes": [{"proxy": service.url, "archive": archive}]}))
        with channel_to(proxy.port) as channel:
            channel.stream_unary("/test.Echo/Join")(iter([b"word"] * 100), timeout=PATIENCE)
        eventually(lambda: search(eddy, "traffic"), "the record")
        done = replay(eddy, "traffic", service, *POSTS)
        assert (done.returncode, "Skipped 1: the body is masked or cut" in done.stdout) == (
            TROUBLE,
            True,
        )
