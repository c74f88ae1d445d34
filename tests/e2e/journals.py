"""What the tests of the journal share."""

import json

from harness import eventually

SPOOL = """
    input:
      http_server: {}
    output:
      spool:
        output:
          http_client: {url: "${UPSTREAM}", max_in_flight: 1}
"""


def crash(proxy):
    proxy.process.kill()
    assert proxy.wait() == -9


def stop(proxy):
    proxy.disconnect()
    proxy.terminate()
    assert proxy.wait() == 0


def post_all(proxy, bodies):
    assert [proxy.post(body).status for body in bodies] == [200] * len(bodies)


def await_metric(proxy, name, wanted):
    eventually(lambda: proxy.metrics()(name) == wanted, f"{name} to be {wanted}")


def await_empty(proxy):
    await_metric(proxy, "eddy_journal_entries", 0)


def journal(eddy, *arguments):
    done = eddy.command("journal", *arguments)
    assert done.returncode == 0
    return done.stdout


def stranded(eddy, *flags):
    return [json.loads(line) for line in journal(eddy, "list", "--json", *flags).splitlines()]


def stored_bytes(eddy):
    return b"".join(file.read_bytes() for file in (eddy.folder / "eddy-data").glob("journal.db*"))
