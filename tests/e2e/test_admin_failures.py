"""Failed entries and dead letters, through the admin API."""

import fcntl
import json

from administration import administered
from harness import Reply, eventually, request_bytes
from hosting import echo
from journals import SPOOL, await_empty, await_metric, post_all, stored_bytes, stranded
from recordings import moment


def letter(number, error, **fields):
    usual = {"version": 1, "time": moment(number), "request_id": f"{number:032x}", "body": "{}"}
    usual |= {"pipeline": "shop", "component": "output", "metadata": {}, "processor": None}
    return json.dumps(usual | {"error": error} | fields) + "\n"


def append_letters(eddy, letters):
    with (eddy.folder / "eddy-data/dead-letters.jsonl").open("a") as file:
        file.writelines(letters)


def counts(admin, **query):
    return {group["cause"]: group["count"] for group in admin.get("failures", **query)["groups"]}


def test_entries_are_grouped_shown_retried_and_dropped(eddy, upstream):
    upstream.answer(Reply(400), Reply(400), Reply(400), Reply(404))
    proxy, admin = administered(eddy, SPOOL)
    assert admin.get("failures") == {"total": 0, "more_groups": 0, "groups": []}
    post_all(proxy, ["a", "b", "c", "to-be-erased"])
    await_metric(proxy, "eddy_journal_set_aside_entries", 4)
    larger, smaller = admin.get("failures")["groups"]
    assert (larger["count"], larger["state"], "400" in larger["cause"]) == (3, "set_aside", True)

    pages = admin.pages("failures/entries", "entries", group=larger["id"], limit=2)
    ids = [entry["id"] for page in pages for entry in page]
    shown = [admin.get(f"failures/entries/{one}") for one in ids]
    assert [entry["messages"][0]["body"] for entry in shown] == ["c", "b", "a"]

    admin.refusal(404, "POST", "failures/drop", {"ids": [ids[0], "999"]})
    admin.refusal(409, "POST", "failures/retry", {"ids": ids, "to": "nobody"})
    assert admin.post("failures/drop", {"group": smaller["id"]}) == {"count": 1}
    assert b"to-be-erased" not in stored_bytes(eddy)
    upstream.answer(Reply())
    assert admin.post("failures/retry", {"ids": ids[:1]}) == {"count": 1}
    assert admin.post("failures/retry", {"group": larger["id"]}) == {"count": 2}
    upstream.await_requests(7)
    await_empty(proxy)
    assert (sorted(upstream.bodies[4:]), stranded(eddy, "--all")) == (["a", "b", "c"], [])


def test_an_entry_that_is_stuck_in_an_outage_can_be_dropped(eddy, upstream):
    upstream.answer(Reply(503))
    proxy, admin = administered(eddy, SPOOL)
    post_all(proxy, ["a"])
    (group,) = eventually(lambda: admin.get("failures")["groups"], "a failure", timeout=30)
    assert group["state"] == "retrying"
    assert admin.post("failures/drop", {"group": group["id"]}) == {"count": 1}
    await_empty(proxy)


def test_a_dead_letter_is_delivered_again(eddy, upstream):
    config = """
        input: {generate: {count: 1, interval: 1ms, mapping: 'root = "lost"'}}
        output: {http_client: {url: "${UPSTREAM}", retries: 0}}
        shutdown_delay: 10m
    """
    upstream.answer(Reply(400), Reply())
    assert eddy.run(config.replace("10m", "0s")).returncode == 0
    serving = config.replace("count: 1,", "").replace('root = "lost"', "root = deleted()")
    _, admin = administered(eddy, serving.replace("1ms", "1h"))
    (group,) = admin.get("failures")["groups"]
    assert admin.post("failures/retry", {"group": group["id"]}) == {"count": 1}
    upstream.await_requests(2)
    assert (upstream.bodies, counts(admin)) == (["lost", "lost"], {})


def test_each_server_is_a_cause_of_its_own(eddy):
    _, admin = administered(eddy, echo("/post"))
    urls = ["http://127.0.0.1:9001", "http://127.0.0.1:9002", "https://shop-12.example"]
    append_letters(eddy, (letter(n, f"{url}/orders/12345 got 400") for n, url in enumerate(urls)))
    assert counts(admin) == {f"{url}/orders/# got 400": 1 for url in urls}


def test_many_dead_letters_are_grouped_as_the_file_changes(eddy):
    _, admin = administered(eddy, echo("/post"))
    append_letters(eddy, (letter(n, f"order {n + 1000} got 400") for n in range(5000)))
    append_letters(eddy, [letter(1, "too large", pipeline="other"), '{"cut short'])
    assert counts(admin) == {"order # got 400": 5000, "too large": 1}
    assert counts(admin, pipeline="other") == {"too large": 1}
    append_letters(eddy, ["\n", letter(9000, "order 7777 got 400")])
    large, small = admin.get("failures")["groups"]
    assert (large["count"], large["oldest"], large["newest"]) == (5001, moment(0), moment(9000))
    page = admin.get("failures/entries", group=large["id"], limit=2)
    assert [entry["stored_at"] for entry in page["entries"]] == [moment(9000), moment(4999)]

    assert eddy.command("journal", "drop", page["entries"][1]["id"]).returncode == 0
    assert counts(admin) == {"order # got 400": 5000, "too large": 1}
    assert admin.post("failures/drop", {"group": large["id"]}) == {"count": 5000}
    assert admin.get("failures")["groups"] == [small]


def test_a_shown_message_is_masked_and_cut(eddy):
    _, admin = administered(eddy, echo("/post", "${WORD}"), WORD="value-of-a-variable")
    keys = {"Authorization": "Bearer abc", "note": "value-of-a-variable", "n": 1}
    body = '{"password":"hunter2","text":"x' + "é" * 200_000 + '"}'
    append_letters(eddy, [letter(1, "no", metadata=keys, body=body)])
    (entry,) = admin.get("failures/entries")["entries"]
    (message,) = admin.get(f"failures/entries/{entry['id']}")["messages"]
    assert message["metadata"] == {"Authorization": "***", "note": "${WORD}", "n": 1}
    assert message["body"].startswith('{"password":"***","text":"xé')
    assert (message["truncated"], message["body"][-1]) == (True, "é")


def test_a_wrong_selection_changes_nothing(eddy):
    _, admin = administered(eddy, echo("/post"))
    append_letters(eddy, [letter(1, "no")])
    for body in ({}, {"ids": []}, {"all": True}, {"group": "?"}, {"group": "1", "ids": ["1"]}):
        admin.refusal(400, "POST", "failures/drop", body)
    assert admin.post("failures/drop", {"group": "1"}) == {"count": 0}
    for name in ("1", "dffffffffffff", "x"):
        admin.refusal(404, "GET", f"failures/entries/{name}")
    assert counts(admin) == {"no": 1}


def test_a_stuck_call_holds_up_only_its_own_kind(eddy):
    proxy, admin = administered(eddy, echo("/post"))
    append_letters(eddy, [letter(1, "no")])
    (group,) = admin.get("failures")["groups"]
    headers = {"Authorization": f"Bearer {admin.token}"}
    drop = request_bytes(json.dumps({"group": group["id"]}), "/v1/failures/drop", headers)
    with (eddy.folder / "eddy-data/dead-letters.jsonl").open() as locked:
        fcntl.flock(locked, fcntl.LOCK_EX)
        callers = [admin.client.connect().send(drop) for _ in range(33)]
        # Only the call that finds the queue full can be answered.
        eventually(lambda: not all(one.is_waiting() for one in callers), "a call to be refused")
        assert proxy.post("").status == 200
        assert admin.get("stats")["pipelines"]
        assert admin.post("playground", {"mapping": "root = 1"})["output"] == "1"
    assert sorted(caller.response().status for caller in callers) == [200] * 32 + [429]
