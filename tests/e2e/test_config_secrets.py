"""No message about a config shows a variable's value, or what is in a secret field."""

import pytest

from harness import free_port
from hosting import Host
from pipelines import ECHO, mapped

WORDS = ("zqhunter", "wvxtopaz")
SECRETS = [
    "zqhunter",
    "zqhunter wvxtopaz",
    'zqhunter"wvxtopaz',
    "zqhunter\nwvxtopaz",
    "(zqhunter[wvxtopaz",
    "{zqhunter: wvxtopaz}",
    "zqhunter,wvxtopaz!" + "k" * 60,
]


def processor(text):
    return f"{ECHO}    pipeline:\n      processors:\n        - {text}\n"


def output(text):
    return f"input: {{http_server: {{}}}}\noutput: {text}"


def route(fields):
    return f"input: {{http_server: {{{fields}}}}}\noutput: {{drop: {{}}}}"


WITH_A_VARIABLE = {
    "bare in a mapping": mapped("root = 1 ${SECRET}"),
    "joined to a name": mapped("root = 1 x${SECRET}"),
    "in a string beside a mistake": mapped('root = "${SECRET}" +* 2'),
    "a method": mapped("root = this.${SECRET}()"),
    "a pattern": mapped('root = this.re_match("(${SECRET}")'),
    "an argument": mapped('root = this.hash("${SECRET}")'),
    "an import": mapped('import "${SECRET}"\nroot = this'),
    "an interpolation": processor("log: {message: '${! 1 ${SECRET} }'}"),
    "a duration": processor("sleep:\n            duration: ${SECRET}"),
    "a component": processor("${SECRET}: {}"),
    "a field": processor("noop: {${SECRET}: 1}"),
    "the fields": processor("noop: ${SECRET}"),
    "a resource": processor("resource: ${SECRET}"),
    "a cache": processor("dedupe: {cache: '${SECRET}', key: a}"),
    "a schema": processor('json_schema: {schema: \'{"type": "${SECRET}"}\'}'),
    "a schema's file": processor("json_schema: {schema_path: 'file://${SECRET}'}"),
    "a query": processor("sql_transform: {query: 'SELECT 1 1 ${SECRET}'}"),
    "a URL": output("{http_client: {url: 'ftp://${SECRET}'}}"),
    "a filter": output(
        "{http_client: {url: 'http://a', metadata: {include_patterns: ['(${SECRET}']}}}"
    ),
    "topics": "input: {kafka: {addresses: ['a:1'], topics: ['?${SECRET}']}}",
    "a path": route("path: '/{${SECRET}'"),
    "a key's file": route("cert_file: '${SECRET}', key_file: '${SECRET}'"),
    "YAML": "a: ${SECRET}: b: [",
}

WITH_A_FIELD = {
    "a list of keys": route("auth: {api_key: {keys: zqhunter}}"),
    "a method of auth": route("auth: {basic: 'me:zqhunter'}"),
    "users": route("auth: {basic: {users: 'me:zqhunter'}}"),
    "sasl": output("{kafka: {addresses: ['a:1'], topic: t, sasl: 'me:zqhunter'}}"),
    "no space": output("{kafka: {addresses: ['a:1'], topic: t, sasl: {password:zqhunter}}}"),
    "headers": output("{http_client: {url: 'http://a', headers: 'Authorization: zqhunter'}}"),
    "a header": output(
        "{http_client: {url: 'http://a', headers: {X-Api-Key: '${! 1 zqhunter }'}}}"
    ),
    "a URL": output("{http_client: 'http://me:zqhunter@a'}"),
}


def assert_hidden(text):
    assert not [word for word in WORDS if word in text.lower()], text


@pytest.mark.parametrize("case", WITH_A_VARIABLE)
def test_lint_shows_no_part_of_a_variable(eddy, case):
    file = eddy.write(WITH_A_VARIABLE[case])
    printed = [eddy.command("lint", file, SECRET=secret).stderr for secret in SECRETS]
    assert printed[0].startswith("pipeline.yaml:")
    assert_hidden("".join(printed))


@pytest.mark.parametrize("case", WITH_A_FIELD)
def test_lint_shows_no_secret_field(eddy, case):
    done = eddy.lint(WITH_A_FIELD[case])
    assert done.returncode == 1
    assert_hidden(done.stderr)


def test_an_error_names_the_variable_and_keeps_the_rest(eddy):
    def lint(mapping):
        return eddy.command("lint", eddy.write(mapped(mapping)), SECRET="zqhunter").stderr

    assert "the value of ${SECRET} is not valid Bloblang here" in lint("root = 1 ${SECRET}")
    assert "uppercase" in lint('root = "${SECRET}".upercase()')


def test_a_file_of_resources(eddy):
    resources = "processor_resources: [{label: a, mapping: 'root = 1 x${SECRET}'}]"
    flags = ("-r", eddy.write(resources, "more.yaml"))
    done = eddy.run(ECHO, flags=flags, SECRET="zqhunter wvxtopaz")
    assert done.stderr.startswith("more.yaml:1:")
    assert_hidden(done.stderr)


ADDRESS = f"127.0.0.1:{free_port()}"
TLS = "{enabled: true, root_cas_file: '${SECRET}'}"
BROKEN = [
    mapped('root = "${SECRET}" # "'),
    output(f"{{kafka: {{addresses: ['{ADDRESS}'], topic: t, tls: {TLS}}}}}"),
    route(f"address: '{ADDRESS}', " + "cert_file: '${SECRET}', key_file: '${SECRET}'"),
]


@pytest.mark.parametrize("broken", BROKEN, ids=["mapping", "output", "listener"])
def test_a_start_and_a_reload(eddy, broken):
    secret = 'zqhunter"wvxtopaz'
    done = eddy.run(broken, SECRET=secret)
    assert done.returncode == 1
    assert "${SECRET}" in done.stderr
    assert_hidden(done.stderr)

    proxy = eddy(ECHO, SECRET=secret)
    eddy.write(broken)
    assert proxy.reload()
    proxy.await_log_line("${SECRET}")
    assert_hidden(proxy.log)


@pytest.mark.parametrize("broken", BROKEN[:2], ids=["mapping", "output"])
def test_a_hosted_pipeline(eddy, broken):
    host = Host(eddy).start(SECRET='zqhunter"wvxtopaz')
    host.put("a", broken)
    done = host.test("a")
    assert done.returncode == 1
    assert "${SECRET}" in done.stdout + done.stderr
    assert_hidden(done.stdout + done.stderr + host("logs", "a") + host.process.log)
