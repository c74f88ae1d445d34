"""`eddy replay`: how it compares, and what it reports."""

import gzip
import json
import stat
import time
from html.parser import HTMLParser
from uuid import uuid4

import pytest

from harness import HANG_UP, Raw, Reply
from recordings import record, recording_proxy, save
from replays import DIFFERENT, SAME, TROUBLE, replay, reported
from shop import REGRESSIONS, Shop, as_json, traffic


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


@pytest.mark.parametrize("secret", ["078-05-1120", 78051120, {"last": "078-05-1120"}])
def test_what_a_processor_masked_before_the_tap_is_never_shown(
    eddy, upstream, second_upstream, secret
):
    upstream.answer(as_json({"ssn": secret}))
    second_upstream.answer(as_json({"ssn": None}))
    stored = save(eddy, [answered(1, {"ssn": "***"})])
    done = replay(eddy, stored, second_upstream, "--baseline", upstream.url, "--report", "a.html")
    assert done.returncode == DIFFERENT
    assert "1120" not in done.stdout + (eddy.folder / "a.html").read_text()


def test_a_verdict_of_no_differences_owns_up_to_skipped_records(eddy, upstream):
    upstream.answer(as_json({}))
    stored = save(eddy, [answered(1, {}), answered(2, {}, request={"method": "POST"})])
    verdict = replay(eddy, stored, upstream).stdout.splitlines()[-1]
    assert verdict == "No differences in the 1 request sent, but others were skipped."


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
            (Reply(body="a\nb\n"), {"body: length"}),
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

    def test_a_final_line_break_counts(self, eddy, upstream):
        stored = record(1, response={"body": "a\n"})
        assert self.changes(eddy, upstream, stored, Reply(body="a\n")) == set()
        assert self.changes(eddy, upstream, stored, Reply(body="a")) == {"body: length"}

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


FORM, JSON = "application/x-www-form-urlencoded", "application/json"


class TestNextToAMask:
    """In a template, `$S` is a secret that differs in each response, and `$N` is what changes."""

    CREDENTIALS = (
        (FORM, "token=$S&total=$N"),
        (FORM, "total=$N&token=$S"),
        ("application/xml", '<u password="$S" total="$N"/>'),
        ("text/html", '<a href="/page$N?token=$S">Price</a>'),
        ("text/html", '<a href="/page?token=$S">Price $N</a>'),
        ("text/plain", "total $N see /x?token=$S"),
        ("text/plain", "/x?token=$S costs $N at /y?token=$S"),
        (JSON, '{"url": "https://cdn$N.example/file.pdf?sig=$S"}'),
        (JSON, '{"url": "https://ada:$S@cdn$N.example/"}'),
        (JSON, '{"note": "$N eyJhbGciOiJub25lIn0.e30.$S"}'),
        (JSON, '{"card": "************424$N", "token": "$S"}'),
        ("Location", "/x?token=$S&a=$N"),
    )
    FIELDS = (
        (FORM, "ssn=$S&total=$N"),
        (FORM, "token=$S&user%5Bssn%5D=$S&total=$N"),
        ("application/xml", '<u ssn="$S" total="$N"/>'),
        (JSON, '{"url": "/x?a=$N&ssn=$S"}'),
    )
    PATTERNS = (
        (JSON, '{"note": "call $S about $N"}'),
        ("Location", "/x/$S/$N"),
    )

    @staticmethod
    def service(templates, number):
        def reply(request):
            kind, template = templates[ord(request.target[1]) - ord("a")]
            text = template.replace("$S", f"secret-{uuid4().hex}").replace("$N", str(number))
            if kind == "Location":
                return Reply(302, "", {kind: text})
            return Reply(200, text, {"Content-Type": kind})

        return reply

    @pytest.mark.parametrize("has_baseline", [False, True])
    @pytest.mark.parametrize(
        ("templates", "redact"),
        [
            (CREDENTIALS, {}),
            (FIELDS, {"fields": ["ssn"]}),
            (FIELDS, {"fields": ["ssn"], "action": "remove"}),
            (FIELDS, {"fields": ["ssn"], "action": "hash", "key": "k"}),
            (PATTERNS, {"patterns": [r"secret-\w+"]}),
        ],
        ids=["credentials", "mask", "remove", "hash", "patterns"],
    )
    def test_only_the_masked_span_is_exempt(
        self, eddy, upstream, second_upstream, templates, redact, has_baseline
    ):
        archive = {"output": {"file_archive": {"directory": "traffic"}}, "redact": redact}
        proxy = eddy(json.dumps({"routes": [{"proxy": upstream.url, "archive": archive}]}))
        upstream.handler = self.service(templates, 1)
        paths = [f"/{chr(ord('a') + n)}" for n in range(len(templates))]
        for path in paths:
            proxy.get(path)
        flags = ["--compare-header", "Location", "--report", "diff.html"]
        flags += ["--baseline", upstream.url] * has_baseline
        for number, status, expected in ((1, SAME, []), (10, DIFFERENT, paths)):
            second_upstream.handler = self.service(templates, number)
            done = replay(eddy, "traffic", second_upstream, *flags)
            found = sorted(endpoint.split()[1] for endpoint, _, _ in reported(done))
            assert (done.returncode, found) == (status, expected), done.stdout
            assert "secret-" not in done.stdout + (eddy.folder / "diff.html").read_text()

    @pytest.mark.parametrize("rating", ["*", "****", "good"])
    def test_a_services_own_stars_are_compared(self, eddy, upstream, second_upstream, rating):
        def service(_, version):
            secret = "old-one" if version == "recording" else "SECRETlive"
            own = rating if version == "candidate" else "***"
            return as_json({"rating": own, "saw": f"Bearer {secret}", "token": "t"})

        flags = ["-H", "Authorization: Bearer SECRETlive"]
        _, found = TestComparing.versions(eddy, upstream, second_upstream, service, *flags, count=1)
        assert found == {"body.rating: value": 1}
        stored = record(1, "/1", response={"body": service(0, "recording").body})
        done = replay(eddy, save(eddy, [stored]), second_upstream, "--ignore", "headers", *flags)
        assert set(reported(done)) == {("GET /{id}", "body.rating", "value")}


class TestLearnedMasks:
    @staticmethod
    def compare(eddy, upstream, source):
        done = replay(eddy, source, upstream, "--concurrency", "1", "--report", "diff.html")
        assert done.returncode == DIFFERENT, done.stdout
        assert "secret-" not in done.stdout + (eddy.folder / "diff.html").read_text()
        return {(endpoint, field) for endpoint, field, _ in reported(done)}

    def test_they_hold_at_their_own_endpoint_only(self, eddy, upstream):
        records = [
            answered(1, {"name": "***"}, target="/users/1", redacted=["response.body.name"]),
            answered(2, {}, target="/users/2"),
            answered(3, {"name": "Tea"}, target="/products/3"),
        ]
        upstream.handler = lambda request: as_json(
            {"name": "secret-1" if "users" in request.target else "Coffee"}
        )
        assert self.compare(eddy, upstream, save(eddy, records)) == {
            ("GET /users/{id}", "body.name"),
            ("GET /products/{id}", "body.name"),
        }

    @pytest.mark.parametrize("email", ["secret-1", {"work": ["secret-1"]}])
    def test_a_new_field_is_shown_masked_if_another_endpoint_hides_it(self, eddy, upstream, email):
        redacted = ["response.body.user.email"]
        records = [
            answered(1, {"user": {"email": "***"}}, target="/users/1", redacted=redacted),
            answered(2, {"n": 1}, target="/orders/2"),
            answered(3, {"email": "old@shop"}, target="/contact"),
        ]
        answers = {
            "/users/1": {"user": {"email": email}},
            "/orders/2": {"n": 2, "email": email, "buyer": {"email": email}},
            "/contact": {"email": "new@shop"},
        }
        upstream.handler = lambda request: as_json(answers[request.target])
        assert self.compare(eddy, upstream, save(eddy, records)) == {
            ("GET /contact", "body.email"),
            *(("GET /orders/{id}", f"body.{name}") for name in ("n", "email", "buyer")),
        }
        assert "new@shop" in (eddy.folder / "diff.html").read_text()

    @pytest.mark.parametrize("action", ["mask", "remove"])
    @pytest.mark.parametrize(
        "name",
        ["a.b", "a..b", ".", 'a"b', "", " ", "*", "a*", "a[0]", "a[]", "]", "$", "É", "1234"],
        ids=repr,
    )
    def test_a_field_may_have_any_name(self, eddy, upstream, name, action):
        def document(number):
            own = {"ssn": f"secret-{number}", "n": number}
            return as_json({name: own, "rows": [{name: own}], "n": {"n": number}})

        redact = {"fields": ["ssn"], "action": action}
        self.record(eddy, upstream, document(1), redact)
        upstream.answer(document(2))
        found = self.compare(eddy, upstream, "traffic")
        assert [field[-2:] for _, field in found] == [".n"] * 3

    @pytest.mark.parametrize("name", ["", ".", "*", "a*", "a[", " a", "7", "x" * 200], ids=ascii)
    def test_a_hidden_value_may_have_any_name_and_hides_no_other(self, eddy, upstream, name):
        def document(number):
            return as_json({name: f"secret-{number}", "n": number})

        self.record(eddy, upstream, document(1), {"patterns": [r"secret-\d"]})
        upstream.answer(document(2))
        assert self.compare(eddy, upstream, "traffic") == {("GET /", "body.n")}

    def test_a_field_under_a_new_id_is_masked(self, eddy, upstream):
        self.record(eddy, upstream, as_json({"1": {"ssn": "secret-1"}}), {"fields": ["ssn"]})
        upstream.answer(as_json({str(uuid4()): {"ssn": "secret-2"}}))
        assert self.compare(eddy, upstream, "traffic") == {("GET /", "body.*")}

    def test_a_records_own_hold_when_no_more_can_be_learned(self, eddy, upstream):
        names = [a + b for a in "abcdefghijklmnop" for b in "abcdefghijklmnop"]
        records = [
            answered(n, {name: "***", "n": 1}, target=f"/{n}", redacted=[f"response.body.{name}"])
            for n, name in enumerate(names)
        ]
        upstream.handler = lambda request: as_json(
            {names[int(request.target[1:])]: "secret-1", "n": 1 + (request.target == "/255")}
        )
        assert self.compare(eddy, upstream, save(eddy, records)) == {("GET /{id}", "body.n")}

    @staticmethod
    def record(eddy, upstream, reply, redact):
        archive = {"output": {"file_archive": {"directory": "traffic"}}, "redact": redact}
        upstream.answer(reply)
        eddy(json.dumps({"routes": [{"proxy": upstream.url, "archive": archive}]})).get("/")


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
