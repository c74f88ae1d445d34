"""`metrics.mapping`. Each scrape is also checked for being valid."""

import pytest

from flows import processing
from pipelines import ECHO

TWO_STEPS = processing({"mapping": "root = content()"}, {"noop": {}})


def scrape(eddy, mapping, steps=TWO_STEPS):
    proxy = eddy(ECHO, steps | {"metrics.mapping": mapping})
    assert proxy.post("x").status == 200
    proxy.metrics()
    return proxy, proxy.metrics()


def test_series_are_renamed_relabelled_and_deleted(eddy):
    _, metrics = scrape(
        eddy,
        """root = if this.has_prefix("processor_") { deleted() } else { "shop." + this }
           meta region = "eu" """,
    )
    assert metrics("shop_input_received", region="eu", path="root.input") == 1
    assert metrics("shop_eddy_processor_duration_seconds_count", region="eu") == 2
    assert [
        name
        for name in metrics.types
        if not name.startswith(("shop_eddy", "shop_input", "shop_output"))
    ] == []


def test_series_that_become_the_same_are_added(eddy):
    _, metrics = scrape(eddy, "meta = deleted()")
    assert metrics.samples["processor_sent"] == {frozenset(): 2}
    assert metrics("eddy_processor_duration_seconds_bucket", le="+Inf") == 2


def test_a_labels_text_is_kept(eddy):
    text = 'a "b", le="c" \\ {d} \n e'
    counted = {"metric": {"type": "timing", "name": "t", "value": "5", "labels": {"z": text}}}
    _, metrics = scrape(eddy, 'meta length = (@z | "").length()', processing(counted))
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    assert metrics("t_count", z=escaped, length=len(text)) == 1


@pytest.mark.parametrize(
    "mapping", ['root = throw("no")', "root = 5", 'meta le = "1"', 'meta __name__ = "x"']
)
def test_a_series_stays_if_the_mapping_fails(eddy, mapping):
    proxy, metrics = scrape(
        eddy, f'if [this, @path] == ["input_received", "root.input"] {{ {mapping} }}'
    )
    assert metrics("input_received", path="root.input") == 1
    proxy.await_log_line("metrics.mapping failed")
    assert proxy.log.count("metrics.mapping failed") == 1


def test_one_name_never_has_two_types(eddy):
    proxy = eddy(ECHO, {"metrics.mapping": 'root = "all"'})
    text = proxy.get("/metrics").text
    assert (text.count("# TYPE"), "# Left out: all, as all has another type" in text) == (1, True)
