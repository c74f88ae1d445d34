"""The manual's terminal sessions and tables of commands, typed as they are written."""

import json
import re
import textwrap

import pytest

import manual_reader
from api_users import HOOK, new_secret
from harness import ROOT, Reply, eventually, free_port
from hosting import Host, echo
from manual import SECTIONS, covers, spellings
from pipelines import ECHO

reader = manual_reader.reader


def commands_in(place):
    return [each for row in SECTIONS[place].column("Command") for each in spellings(row)]


def filled(command, **values):
    return re.sub(r"\b[A-Z]+\b", lambda word: values[word[0]], command)


class TestReadme:
    @covers("README.md", "start", "session", "search")
    def test_the_first_screen_gets_a_request_through(self, reader, start, session, search):
        reader.serve(start)
        reader.replay(session)
        command, heading, row = search.removeprefix("$ ").splitlines()
        printed = reader.shell(command).splitlines()
        assert (printed[0], printed[1].split()[2], printed[1].split()[4:]) == (
            heading,
            row.split()[2],
            row.split()[4:],
        )

    @covers("README.md#a-route-that-redacts-and-archives", "config", "start", "replay")
    def test_a_route_is_recorded_and_replayed(self, reader, upstream, config, start, replay):
        upstream.answer(Reply(body='{"ssn":"078"}', headers={"Content-Type": "application/json"}))
        reader.save("gateway.yaml", config)
        front = reader.serve(start).client(reader.ports[8080])
        assert front.get("/people/7").json() == {"ssn": "***"}
        with pytest.raises(AssertionError, match="GET /people"):
            reader.shell(replay)

    @covers("README.md#a-bento-pipeline", "config", "start")
    def test_a_field_is_removed_from_both_copies(self, reader, mock_kafka, config, start):
        mock_kafka.use_topic("orders")
        reader.save("orders.yaml", config)
        front = reader.serve(start).client(reader.ports[8080])
        assert front.post('{"card":"4111","id":7}', "/orders").text == 'up:{"id":7}'
        assert mock_kafka.values() == ['{"id":7}']


class TestWalkThroughs:
    @covers("webhooks.md", "config", "start", "session")
    def test_a_webhook(self, reader, config, start, session):
        reader.save("leads.yaml", config)
        reader.serve(start)
        assert json.loads(reader.shell(session)) == {"email": "a@example.com"}

    @covers("webhooks.md#tokens", "sample")
    def test_a_token(self, eddy, sample):
        answer = new_secret(eddy).ask_for_token(eddy(HOOK)).json()
        assert answer | {"access_token": answer["access_token"][:3] + "…"} == json.loads(sample)

    @covers("realtime.md#walk-through", "config", "start", "user", "draft", "shown", "publish")
    def test_realtime(self, reader, config, start, user, draft, shown, publish):
        (reader.eddy.folder / "configs").symlink_to(ROOT / "configs")
        assert (ROOT / "configs/realtime_signups.yaml").read_text().endswith(config)
        reader.serve(start)
        assert shown in reader.shell(user, draft, publish)
        eventually(
            lambda: len(reader.eddy.lines("signups.jsonl")) == 2, "the test's and the call's"
        )

    @covers("scaling.md#request-reply", "session")
    def test_a_front_and_a_worker(self, reader, mock_kafka, session):
        for topic in ("quote_requests", "quote_replies"):
            mock_kafka.create_topic(topic)
        reader.copy("configs/front.yaml", "configs/worker.yaml")
        assert json.loads(reader.shell(session))["cents"] == 750

    @pytest.mark.parametrize(
        "example", re.findall(r"\.\./(configs/\w+\.yaml)", SECTIONS["responses.md"].prose)
    )
    def test_an_example_starts_with_a_curl_line_that_calls_it(self, reader, example):
        (line,) = re.findall(r"^#   (.*curl .*)", (ROOT / example).read_text(), re.MULTILINE)
        reader.copy(example)
        reader.eddy.write("To upload", "README.md")
        reader.serve(f"eddy run {example}")
        assert reader.shell(line + " -w ' %{http_code}'")[-4:-1] == " 20"


class TestChecking:
    @covers("testing.md#lint", "shown")
    def test_a_finding(self, eddy, shown):
        done = eddy.lint("input:\n  http_server:\n    timeuot: 1s")
        assert (done.returncode, done.stderr) == (1, shown)

    @covers("testing.md#unit-tests", "config", "shown")
    def test_a_unit_test_passes_and_fails(self, reader, config, shown):
        reader.eddy.write(reader.localize(config), "orders.yaml")
        assert "succeeded" in reader.shell("eddy test")
        reader.eddy.write(reader.localize(config).replace('"gold"', '"silver"'), "orders.yaml")
        done = reader.eddy.command("test")
        assert (done.returncode, shown in done.stdout) == (1, True), done.stdout

    @covers("testing.md#trying-a-mapping", "session")
    def test_trying_a_mapping(self, reader, session):
        reader.replay(session)

    @covers("testing.md#lists-and-editor-completion", "save", "first_line")
    def test_an_editor_finds_the_schema(self, reader, save, first_line):
        reader.shell(save)
        schema = json.loads((reader.eddy.folder / first_line.split("=")[1].strip()).read_text())
        assert "draft-07" in schema["$schema"]


class TestTables:
    @pytest.mark.parametrize(
        "command", commands_in("testing.md") + commands_in("testing.md#lists-and-editor-completion")
    )
    def test_checking(self, reader, command):
        reader.eddy.write(reader.localize(SECTIONS["testing.md#unit-tests"].blocks[0]), "a.yaml")
        typed = filled(command, PATH="a.yaml", MAPPING="this", KIND="inputs")
        assert bool(reader.shell(f"{typed} <<<1")) == ("lint" not in command)

    @covers("operations.md#commands", "synopsis")
    def test_run(self, reader, synopsis):
        reader.save("echo.yaml", textwrap.dedent(ECHO))
        values = {"PATH": "name", "VALUE": "a", "N": "1", "DIR": "data", "CONFIG": "echo.yaml"}
        for command in (each for line in synopsis.splitlines() for each in spellings(line)):
            server = reader.serve(
                filled(command, HOST="127.0.0.1", PORT=str(free_port()), **values)
            )
            assert server.post("tea").text == "tea"
            server.close()

    @covers("realtime.md#the-server", "synopsis")
    def test_serve(self, reader, synopsis):
        values = {"PATH": "logger.format", "VALUE": "json", "N": "1", "DIR": "eddy-data"}
        reader.serve(filled(spellings(synopsis)[-1], URL="https://shop.example", **values))
        reader.eddy.write(ECHO, "echo.yaml")
        printed = reader.shell("eddy pipeline put echo echo.yaml\neddy pipeline url echo")
        assert "https://shop.example/post" in printed

    def test_pipeline(self, eddy):
        host = Host(eddy).start()
        host.publish("shop", echo("/shop", "one"))
        draft, answers = eddy.write(echo("/shop", "two"), "two.yaml"), {}
        for command in commands_in("realtime.md#commands"):
            file = "payload.json" if "--payload" in command else draft
            host(*filled(command, NAME="shop", FILE=file).split())
            answers[command.split()[0]] = host.post("/shop")
        assert [answers[step].text for step in ("test", "publish", "rollback")] == [
            "one",
            "two",
            "one",
        ]
        assert answers["delete"].status == 404

    @pytest.mark.parametrize("spelling", [0, -1], ids=["plain", "with-options"])
    def test_users(self, reader, spelling):
        rows = SECTIONS["webhooks.md#api-users"].column("Command")
        printed = [reader.shell(filled(spellings(row)[spelling], NAME="crm")) for row in rows]
        added, listed, rotated, _ = (re.findall(r"[0-9a-f]{24,}", text) for text in printed)
        assert len(added) == 2
        assert listed == added[:1]
        assert rotated[-1] not in added
        assert "crm" not in reader.shell("eddy users list")

    @pytest.mark.parametrize("command", commands_in("journal.md#commands"))
    def test_journal(self, reader, upstream, command):
        upstream.answer(Reply(400), Reply())
        spool = "output: {label: orders, spool: {output: {http_client: {url: '${UPSTREAM}'}}}}\n"
        proxy = reader.start(spool)
        proxy.post("tea")
        eventually(lambda: "set_aside" in reader.shell("eddy journal list"), "the refusal")
        verb = command.split()[2]
        if verb == "salvage":
            proxy.terminate()
            assert proxy.wait() == 0
        printed = reader.shell(filled(command, ID="1", NAME="orders"))
        assert ("set_aside" in printed) == (verb in ("list", "show"))
        assert ("set_aside" in reader.shell("eddy journal list")) == (verb not in ("retry", "drop"))
        upstream.await_requests(2 if verb == "retry" else 1)
