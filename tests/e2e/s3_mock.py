"""Makes an `Upstream` respond as S3 does."""

from urllib.parse import parse_qs, unquote

from harness import Reply

STORED = Reply(headers={"ETag": '"1"'})


def s3_error(status, code):
    return Reply(status, f"<Error><Code>{code}</Code><Message>private words</Message></Error>")


class MockBucket:
    """Keeps objects in memory, and lists them two at a time. `fault` may respond in its place."""

    def __init__(self, upstream):
        self.objects = {}
        self.fault = lambda _: None
        self.server = upstream
        upstream.handler = lambda request: self.fault(request) or self._respond(request)

    @property
    def puts(self):
        return [one for one in self.server.requests if one.method == "PUT"]

    def _respond(self, request):
        path, _, query = request.target.partition("?")
        key = unquote(path)[1:].partition("/")[2]
        if request.method == "PUT":
            self.objects[key] = request.body
            return STORED
        return Reply(body=self.objects[key] if key else self._listing(parse_qs(query)))

    def _listing(self, query):
        (after,) = query.get("continuation-token", query.get("start-after", [""]))
        (prefix,) = query.get("prefix", [""])
        keys = [key for key in sorted(self.objects) if key.startswith(prefix) and key > after]
        text = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in keys[:2])
        if keys[2:]:
            text += f"<NextContinuationToken>{keys[1]}</NextContinuationToken>"
        more = "true" if keys[2:] else "false"
        return f"<ListBucketResult><IsTruncated>{more}</IsTruncated>{text}</ListBucketResult>"
