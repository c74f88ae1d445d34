"""The web console, in Chromium against a real eddy.

Each test also fails if the page logs an error, calls another origin, or puts the token in a URL.
"""

import gzip
import json
import re
import threading
from contextlib import closing, contextmanager

import pytest
from selenium.webdriver import Keys

from administration import admin_of, administered
from harness import Reply, eventually
from harness.browser import Console, start_chromium
from harness.system import HOST
from hosting import Host, echo
from journals import stranded

# One worker runs them all, so Chromium starts once.
pytestmark = pytest.mark.xdist_group("console")

MARKUP = "<img src=x onerror=alert(1)>"
REQUEST = 'section[aria-label="Request"]'

SHOP = """
    name: shop
    routes:
      - name: orders
        path: /orders
        processors:
          - label: price
            mapping: |
              root = this.without("coupon")
              root.total = this.quantity * 3
              meta region = "eu"
        proxy: ${UPSTREAM}
        archive: {file_archive: {directory: archive}}
      - name: events
        path: /events
        output: {label: ledger, spool: {output: {http_client: {url: "${UPSTREAM}/ledger"}}}}
"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    driver = start_chromium(tmp_path_factory.mktemp("chromium"))
    yield driver
    driver.quit()


@pytest.fixture
def console(chromium, eddy):
    """Depends on `eddy`, so that the tab closes while its server still answers."""
    with closing(Console(chromium)) as tab:
        yield tab


def run_with_admin(eddy, config=SHOP):
    """Returns the process, its admin port and its token."""
    proxy, admin = administered(eddy, config)
    proxy.await_ready()
    eventually(admin.client.is_listening, "the admin API to listen")
    return proxy, admin.client.port, admin.token


def visit(eddy, console, screen, config=SHOP):
    proxy, admin, token = run_with_admin(eddy, config)
    console.sign_in(admin, token)
    console.click(screen)
    return proxy


@pytest.fixture
def shop(eddy, upstream, console):
    return visit(eddy, console, "Overview")


@pytest.fixture
def host(eddy, console):
    server = Host(eddy).start()
    console.sign_in(server.admin_port, admin_of(server).token)
    return server


@contextmanager
def traffic(proxy, *requests):
    """Sends each (target, body) over and over."""
    client, done = proxy.client(proxy.port), threading.Event()

    def send():
        while not done.wait(0.1):
            for target, body in requests:
                client.post(body, target)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_the_files_need_no_token_and_forbid_other_origins(eddy, upstream):
    proxy, admin, _ = run_with_admin(eddy)
    client = proxy.client(admin)
    page = client.get("/")
    assets = re.findall(r'"(assets/[^"]+)"', page.text)
    assert len(assets) == 3
    for path in ["", "licenses.txt", *assets]:
        plain = client.get(f"/{path}")
        packed = client.get(f"/{path}", {"Accept-Encoding": "br, gzip"})
        assert plain.status == 200
        assert gzip.decompress(packed.body) == plain.body
        assert ("immutable" in plain.headers["Cache-Control"]) == (path in assets)
        assert plain.headers["X-Content-Type-Options"] == "nosniff"
        assert plain.headers["Referrer-Policy"] == "no-referrer"
        policy = plain.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
    assert "\npreact " in client.get("/licenses.txt").text
    assert client.get("/v1/server").status == client.post("", "/").status == 401
    assert proxy.get("/").status == 404


def test_signing_in_and_out(eddy, upstream, console):
    proxy, admin, token = run_with_admin(eddy)
    console.expected_errors.append("401")
    console.open(admin, token, "#/failures")
    console.wait(lambda: console.focused == "Admin token", "the focus")
    console.press("wrong", Keys.ENTER)
    console.await_text("not this server's token")

    console.fill("Admin token", token + Keys.ENTER)
    console.await_text("Nothing is stuck")
    console.driver.refresh()
    console.await_text("Nothing is stuck")
    assert console.script("return [document.cookie, localStorage.length]") == ["", 0]

    console.click("Sign out")
    console.await_text("Sign in to the console")
    assert console.script("return sessionStorage.length") == 0

    console.open(admin, token, "#token=outdated")
    console.await_text("does not accept that token")
    assert console.driver.current_url == f"{console.origin}/"
    assert token not in proxy.log


def test_the_theme_follows_the_system_until_one_is_chosen(shop, console):
    def is_dark():
        colour = console.script("return getComputedStyle(document.body).backgroundColor")
        return int(re.findall(r"\d+", colour)[0]) < 128

    assert not is_dark()
    console.prefer("dark")
    console.wait(is_dark, "the dark theme")
    console.click("Use the light theme")
    console.driver.refresh()
    console.await_text("Overview")
    assert not is_dark()
    console.click("Use the dark theme")
    assert console.script("return localStorage.length") == 0


def test_the_overview_shows_traffic_and_health(shop, upstream, console):
    with traffic(shop, ("/orders", '{"quantity": 1}'), ("/orders", "{}"), ("/events", "{}")):
        figures = r"[1-9][\d.]*/s rate [1-9][\d.]*% errors [\d.]+ .?s p99"
        console.wait(
            lambda: re.search(figures, console.await_text("price", ".node")), "the node's figures"
        )
        console.wait(lambda: len(console.texts("canvas")) == 3, "three charts")
        console.await_text("Up Upstream", "tr")
        console.await_text("Journal", "tr")

        console.choose("price", ".node")
        console.await_text("Charts of price")
        upstream.stop()
        console.await_text("Down Upstream", "tr")

    console.expected_errors += ["net::ERR_", "503"]
    shop.disconnect()
    shop.process.kill()
    shop.wait()
    console.await_text("Disconnected")
    assert console.await_text("price", ".node")


def test_messages_to_kafka_are_shown_without_a_caller(eddy, mock_kafka, console):
    config = """
        input: {generate: {interval: 100ms, mapping: 'meta shift = "night"'}}
        output: {kafka: {addresses: ["${KAFKA}"], topic: "${TOPIC}"}}
    """
    visit(eddy, console, "Overview", config)
    console.await_text("Up Kafka", "tr")
    console.click("Requests")
    console.choose("Done")
    console.await_text("kafka", ".waterfall li")
    console.click("Request")
    assert "Send again" not in console.await_text("shift night", REQUEST)


def test_a_thousand_routes_are_listed_and_drawn_one_at_a_time(eddy, upstream, console):
    routes = [{"name": f"r{n}", "path": f"/r{n}/", "proxy": upstream.url} for n in range(1000)]
    proxy = visit(eddy, console, "Overview", json.dumps({"routes": routes}))
    console.await_text("1–8 of 1,000")  # noqa: RUF001
    assert console.script("return document.querySelectorAll('*').length") < 1000

    with traffic(proxy, ("/r777/", "")):
        console.choose("Busiest", "option")
        console.await_text("r777", 'table[aria-label="Routes"] tbody tr:first-child')
    console.fill("Filter routes", "/r999/")
    console.await_rows("Routes", 1)
    console.choose("r999")
    console.await_text("r999", ".node")
    assert len(console.texts(".node")) == 2


def test_a_live_request_shows_its_stages_and_goes_again(shop, upstream, console):
    console.click("Requests")
    console.await_text("Waiting for requests")
    upstream.answer(Reply(201, MARKUP, {"Content-Type": "text/html"}))
    body = json.dumps({"quantity": 2, "coupon": MARKUP, "id": 2**63 - 1})
    shop.post(body, "/orders?n=1", {"X-Note": MARKUP, "Authorization": "Bearer hunter2"})

    console.choose("/orders?n=1")
    console.await_text("${UPSTREAM} 201", ".waterfall li")
    changes = console.await_text("total", ".changes")
    assert f'coupon "{MARKUP}"' in changes
    assert "+ total 6" in changes
    assert '+ @region "eu"' in changes
    console.click("Request")
    assert f"X-Note {MARKUP}" in console.await_text(f'"id": {2**63 - 1}', REQUEST)
    console.click("Response")
    console.await_text(MARKUP, ".code")
    assert not console.texts("img")
    assert "hunter2" not in console.texts("body")[0]

    console.click("Copy as curl")
    console.await_text("request.headers.Authorization", "dialog .notice")
    console.click("Copy")
    console.await_text("Copied")
    assert re.match(r"curl .*/orders\?n=1", console.clipboard)

    console.expected_errors.append("422")
    console.click("Send again")
    console.click("Send")
    console.await_text("Send it although")
    assert len(upstream.requests) == 1
    console.fill("Headers to set", "Authorization: Bearer other")
    console.click("Send")
    console.await_text("Response 201", "dialog")
    assert upstream.bodies[1] == upstream.bodies[0]
    assert not console.texts("img")
    console.click("Close")
    console.click("Resume (1 new)")
    console.await_rows("Requests", 2)


def test_the_live_list_is_filtered_and_worked_by_keyboard(shop, console):
    console.click("Requests")
    console.click("Failures only")
    console.await_text("Each request that matches")
    for number, body in enumerate(["{}", '{"quantity": 1}', "{}"]):
        shop.post(body, f"/orders?n={number}")
    targets = [row.split()[3] for row in console.await_rows("Requests", 2)]
    assert sorted(targets) == ["/orders?n=0", "/orders?n=2"]

    console.press(Keys.TAB, Keys.TAB, Keys.ARROW_DOWN, Keys.ENTER)
    assert targets[1] in console.await_text("The failure began in price", REQUEST)
    console.press(Keys.ESCAPE)
    console.await_gone(REQUEST)

    console.expected_errors.append("400")
    console.fill("Match", "this.status ==" + Keys.ENTER)
    console.await_text("xpected", "[role=alert]")


def test_the_archive_is_searched_and_paged(shop, console):
    for number in range(60):
        shop.post(json.dumps({"quantity": 1, "note": f"order-{number}."}), f"/orders?n={number}")
    console.open_screen("requests?source=archive")

    def read_both_pages():
        console.click("Search")
        console.await_text("Searched")
        if console.texts("button:enabled").count("Older") == 0:
            return None
        first = console.await_rows("Requests", 50)
        console.click("Older")
        console.await_text("Searched to the end")
        found = re.findall(r"n=(\d+)", " ".join(first + console.rows("Requests")))
        return sorted(map(int, found)) == list(range(60))

    console.wait(read_both_pages, "the archive to have each request once")

    console.fill("Where", 'this.request.body.contains("order-7.")' + Keys.ENTER)
    console.await_rows("Requests", 1)
    console.choose("/orders?n=7")
    console.await_text('"note": "order-7."', REQUEST)
    console.fill("Status", "5xx" + Keys.ENTER)
    console.await_text("No request matches")


def test_failures_are_retried_and_dropped_only_after_asking(eddy, shop, upstream, console):
    upstream.answer(Reply(400, MARKUP))
    for number in range(5):
        assert shop.post(f"{MARKUP} {number}", "/events").status == 200
    eventually(lambda: [e["state"] for e in stranded(eddy)] == ["set_aside"] * 5, "five failures")
    console.click("Failures")
    console.choose("400")
    ids = [row.split()[0] for row in console.await_rows("Entries", 5)]

    console.choose(ids[0], 'table[aria-label="Entries"] td.mono')
    console.await_text(MARKUP, "dialog .code")
    assert not console.texts("img")
    console.press(Keys.ESCAPE)

    console.click(f"Select {ids[0]}")
    console.click(f"Select {ids[1]}")
    console.click("Drop 2 selected")
    console.await_text("Drop 2 entries?", "dialog")
    assert console.focused == "Cancel"
    console.press(Keys.ENTER)
    console.await_gone("dialog")
    assert console.focused == "Drop 2 selected"
    assert len(stranded(eddy)) == 5

    console.press(Keys.ENTER)
    console.await_text("Drop 2 entries?", "dialog")
    console.press(Keys.TAB, Keys.ENTER)
    assert [row.split()[0] for row in console.await_rows("Entries", 3)] == ids[2:]

    upstream.answer(Reply(200))
    console.click("Retry all")
    console.click("Retry")
    upstream.await_requests(8)
    console.await_text("Nothing is stuck")
    assert len(upstream.requests) == 8


def test_a_hundred_thousand_failures_are_grouped_and_paged(eddy, upstream, console):
    letter = {"version": 1, "time": "2026-01-01T12:00:00Z", "pipeline": "shop", "metadata": {}}
    letter |= {"request_id": "0" * 32, "component": "ledger", "body": ""}
    (eddy.folder / "eddy-data").mkdir()
    with (eddy.folder / "eddy-data/dead-letters.jsonl").open("w") as file:
        for n in range(100_000):
            error = f"order {10**8 + n} is unknown" if n % 100 else "the schema does not match"
            print(json.dumps(letter | {"error": error}), file=file)
    visit(eddy, console, "Failures")

    assert [row.split()[-1] for row in console.await_rows("Causes", 2)] == ["99,000", "1,000"]
    console.choose("is unknown")
    first = console.await_rows("Entries", 50)
    console.click("Next page")
    console.wait(lambda: not set(first) & set(console.rows("Entries")), "the next page")
    console.await_text("100 of 99,000")
    assert console.script("return document.querySelectorAll('*').length") < 1000


def test_a_pipeline_is_written_tested_and_published(host, console):
    console.await_text("No pipeline is running")
    console.click("Pipelines")
    console.click("New pipeline")
    console.press("hello", Keys.ENTER)
    console.await_text("No problems")

    draft = """\
input: {http_server: {path: /hello}}
pipeline:
  processors:
    - label: greet
      mapping: root = this.name.uppercase()
output:
  sync_response: {}
"""
    console.edit("Config", draft.replace("sync_response", "sync_respons"))
    console.await_text("Line 7", ".problems")
    assert console.in_editor("Config", ".cm-lintRange-error") == ["sync_respons"]
    console.edit("Config", draft)
    console.await_text("No problems")

    # An edit outlasts a look at another screen.
    console.click("Overview")
    console.driver.back()
    console.await_text("Unsaved")

    console.expected_errors.append("422")
    console.fill("Payload", "{}")
    console.click("Save and test")
    console.await_text("greet", ".test-nodes li:has(.bad)")
    assert console.texts("button:disabled").count("Publish") == 1
    console.fill("Payload", json.dumps({"name": MARKUP}))
    console.click("Save and test")
    console.await_text("The test passed")
    assert MARKUP.upper() in console.await_text("greet", ".test-nodes li")

    console.click("Publish")
    console.await_text("Publish hello?", "dialog")
    assert host.post("/hello").status == 404
    console.click("Publish")
    console.await_text("Running", ".page-header")
    console.click("Copy the URL")
    console.await_text("Copied")
    assert console.clipboard == f"http://{HOST}:{host.port}/hello"

    answers = [host.post("/hello", '{"name": "ada"}'), host.post("/hello", "{}")]
    assert answers[0].text == "ADA"
    failed = answers[1].headers["X-Request-Id"]
    console.click("Runs")
    console.await_rows("Runs", 2)
    console.fill("Run ID", failed)
    console.await_rows("Runs", 1)
    console.choose(failed)
    console.await_text(f"Status {answers[1].status}", 'section[aria-label="Run"]')
    console.click("Log")
    console.await_text("published", ".log")


def test_versions_are_compared_and_rolled_back_and_a_pipeline_is_deleted(host, console):
    for word in ("one", "two"):
        host.publish("words", echo("/words", word))
    console.click("Pipelines")
    console.click("New pipeline")
    console.press("words", Keys.ENTER)
    console.await_text("already exists", "dialog")
    console.click("Cancel")

    console.choose("words")
    console.click("Versions")
    (removed,) = console.wait(
        lambda: console.in_editor("Differences", ".cm-deletedChunk"), "a diff"
    )
    assert '"one"' in removed
    assert '"two"' in console.in_editor("Differences", ".cm-changedLine")[0]

    console.choose("v1")
    console.click("Roll back to v1")
    console.await_text("in place of version 2", "dialog")
    assert host.post("/words").text == "two"
    console.click("Roll back")
    console.await_text("v1 Published", "tr")
    assert host.post("/words").text == "one"

    console.click("Delete")
    console.await_text("Delete words?", "dialog")
    assert "words" in host.pipelines()
    console.click("Delete")
    console.await_text("No pipelines yet")
    assert host.post("/words").status == 404


def test_the_playground_answers_as_one_types(shop, console):
    result = 'section[aria-label="Result"]'
    console.click("Playground")
    assert "priority high" in console.await_text('"email": "ada@example.com"', result)

    console.edit("Sample", json.dumps({"note": MARKUP}))
    console.edit("Mapping", "root = this.note")
    console.await_text(MARKUP, f"{result} .code")
    assert not console.texts("img")
    console.press(".lenth()")
    console.await_text("does not compile at line 1", result)
    assert console.in_editor("Mapping", ".cm-lintRange-error")
    console.press(Keys.BACKSPACE * 4, "gth()")
    console.await_text(str(len(MARKUP)), f"{result} .code")

    console.press(Keys.TAB, Keys.TAB)
    assert console.focused == "Metadata"
