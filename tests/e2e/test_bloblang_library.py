"""The builtins that depend on the process or the pipeline around them."""

import json
from concurrent.futures import ThreadPoolExecutor

from harness import assert_problem
from pipelines import ECHO, mapped


def test_numbers_are_shown_in_the_zone_of_the_process(eddy):
    mapping = """
root.number = this.ts_format("15:04 MST")
root.parsed = "2024 JST".ts_parse("2006 MST")
root.now = now()[-6:]
"""
    assert eddy(mapped(mapping), TZ="Asia/Tokyo").post("0").json() == {
        "number": "09:00 JST",
        "parsed": "2024-01-01T00:00:00+09:00",
        "now": "+09:00",
    }


def test_a_zone_abbreviation_without_a_known_offset_is_refused(eddy):
    mapping = """
root = [
  this.ts_parse("2006 MST").catch(e -> e),
  this.ts_strptime("%Y %Z").catch(e -> e),
  (this + " -0500").ts_parse("2006 MST -0700"),
]
"""
    proxy = eddy(mapped(mapping), TZ="Asia/Tokyo")
    *refused, with_offset = proxy.post('"2024 EST"').json()
    assert all("its offset is not known" in reason for reason in refused)
    assert with_offset == "2024-01-01T00:00:00-05:00"
    assert proxy.post('"2024 GMT"').json()[:2] == ["2024-01-01T00:00:00Z"] * 2


def test_a_failure_names_its_processor(eddy):
    proxy = eddy(
        ECHO
        + """
    pipeline:
      processors:
        - try:
            - label: strict
              mapping: root = throw("no")
        - catch:
            - mapping: root = [error_source_label(), error_source_type(), error_source_path()]
    """
    )
    assert proxy.post("{}").json() == ["strict", "mapping", "pipeline.processors.0.try.0"]


def test_a_file_is_read_at_each_call_when_its_path_is_worked_out(eddy, tmp_path):
    note = tmp_path / "note.txt"
    proxy = eddy(mapped('root = file(env("NOTE"))'), NOTE=note)
    assert_problem(proxy.post(""), 500)
    for text in ("first", "second"):
        note.write_text(text)
        assert proxy.post("").text == text


def test_ids_differ_across_shards(eddy):
    proxy = eddy(
        mapped(
            "root = range(0, 50).map_each([snowflake_id(), ksuid(), ulid(), nanoid()]).flatten()"
        )
    )
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: proxy.client(proxy.port).post("").json(), range(8)))
    assert len({one for ids in answers for one in ids}) == 8 * 50 * 4


def test_a_callers_mapping_cannot_read_the_environment_or_hang_the_proxy(eddy):
    proxy = eddy(mapped("root = this.value.bloblang(this.mapping)"), SECRET="hunter2")

    def ask(mapping):
        return proxy.post(json.dumps({"value": 2, "mapping": mapping}))

    assert_problem(ask('root = env("SECRET")'), 500)
    assert_problem(ask('map m { root = this.apply("m") }\nroot = this.apply("m")'), 500)
    assert ask("root = this * 21").text == "42"


def test_lint_points_at_an_unknown_zone(eddy):
    config = mapped('root.a = 1\nroot.b = now().ts_tz("Mars/Olympus")')
    linted = eddy.lint(config)
    assert linted.returncode == 1
    assert ":9:30: " in linted.stderr
    assert "unknown time zone" in linted.stderr
