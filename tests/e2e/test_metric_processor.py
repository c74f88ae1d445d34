"""The `metric` processor."""

import json

import pytest

from flows import PARTS, batch, processing
from harness import eventually, in_parallel
from pipelines import ECHO

VALUE = "${! content() }"


def metric(kind, name, **fields):
    return {"metric": {"type": kind, "name": name, **fields}}


def test_each_type_is_one_series_for_all_shards(eddy):
    steps = processing(
        metric("counter", "orders.seen"),
        metric("counter_by", "spent", value=VALUE),
        metric("gauge", "latest", value=VALUE),
        metric("timing", "took", value="${! this * 1000000000 }"),
    )
    proxy = eddy(ECHO, steps, threads=3)
    assert set(proxy.metrics().samples["orders_seen"].values()) == {0}
    in_parallel(6, lambda _: proxy.post("2"))
    proxy.post("0.5")
    now = proxy.metrics()
    assert now("orders_seen", path="root.pipeline.processors.0") == 7
    assert (now("spent"), now("latest")) == (12.5, 0.5)
    assert (now("took_sum"), now("took_count"), now("took_bucket", le=1)) == (12.5, 7, 1)


def test_a_value_that_is_no_use_is_logged_and_the_message_passes(eddy):
    proxy = eddy(ECHO, processing(metric("counter_by", "spent", value=VALUE)))
    for body in ("-1", "many", "nan", "inf", "1e999", "3 ", "4"):
        assert proxy.post(body).text == body
    assert proxy.metrics()("spent") == 4
    eventually(lambda: proxy.log.count("cannot update a metric") == 6, "a line for each")


def test_label_values_stay_text_and_series_stay_few(eddy):
    proxy = eddy(ECHO, processing(metric("counter", "seen", labels={"who": VALUE})))
    for body in ('a"} 1\nforged{b="\\', b"\xff", "x" * 300):
        proxy.post(body)
    now = proxy.metrics()
    assert now("seen", who='a\\"} 1\\nforged{b=\\"\\\\') == 1
    assert now("seen", who="(other)") == 2
    for start in (0, 600):
        proxy.post(batch(*range(start, start + 600)), headers=PARTS)
    now = proxy.metrics()
    assert len(now.samples["seen"]) == 1000
    assert now("seen") == 1203


def test_a_label_does_not_take_the_place_of_the_pipelines_name(eddy):
    proxy = eddy(ECHO, processing(metric("counter", "seen", labels={"pipeline": "a"})))
    proxy.post()
    assert proxy.metrics()("seen", exported_pipeline="a") == 1


def test_a_reload_may_change_the_type(eddy):
    config = ECHO + "    pipeline: {processors: [{metric: {type: TYPE, name: m, value: 5}}]}"
    proxy = eddy(config.replace("TYPE", "counter"))
    proxy.post()
    eddy.write(config.replace("TYPE", "gauge"))
    assert proxy.reload() is None
    eventually(lambda: proxy.post() and proxy.metrics().types.get("m") == "gauge", "the gauge")
    assert proxy.metrics()("m") == 5


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ([metric("counter", "eddy.http")], "eddy's own"),
        ([metric("counter", "output_sent")], "eddy's own"),
        ([metric("gauge", "g")], "needs a number"),
        ([metric("timing", "t", value=1, labels={"le": "x"})], "Prometheus keeps"),
        ([metric("counter", "c", labels={"a.b": "x", "a-b": "y"})], "two labels"),
        ([metric("counter", "m"), metric("gauge", "m", value=1)], "clashes"),
        ([metric("counter", "m_count"), metric("timing", "m", value=1)], "clashes"),
    ],
)
def test_lint_refuses_what_would_break_a_scrape(eddy, steps, complaint):
    config = {"input": {"stdin": {}}, "pipeline": {"processors": steps}, "output": {"drop": {}}}
    linted = eddy.lint(json.dumps(config))
    assert linted.returncode == 1
    assert complaint in linted.stdout + linted.stderr
