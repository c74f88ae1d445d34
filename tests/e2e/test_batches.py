"""The processors that cut, sort and trim batches."""

import pytest

from flows import FAIL, PARTS, SIZES, append, batch, bodies, processing, through
from harness import assert_problem
from pipelines import ECHO

STARTS_WITH_A = 'content().string().has_prefix("a")'


@pytest.mark.parametrize(
    ("fields", "made"),
    [
        ({}, ["a/1", "bb/1", "ccccc/1", "d/1"]),
        ({"size": 3}, ["a/3", "bb/3", "ccccc/3", "d/1"]),
        ({"size": 0, "byte_size": 3}, ["a/2", "bb/2", "ccccc/1", "d/1"]),
        ({"size": 0}, ["a/4", "bb/4", "ccccc/4", "d/4"]),
    ],
)
def test_split_cuts_by_count_and_by_size(eddy, fields, made):
    assert through(eddy, [{"split": fields}, SIZES], "a", "bb", "ccccc", "d") == made


def test_group_by_leaves_a_batch_for_each_group_and_one_for_the_rest(eddy):
    groups = [
        {"check": "(this > 5).catch(false)", "processors": [append("!")]},
        {"check": "(this < 0).catch(false)"},
        {"check": STARTS_WITH_A},
    ]
    made = through(eddy, [{"group_by": groups}, SIZES], "1", "a", "7", "b", "9")
    assert made == ["7!/2", "9!/2", "a/1", "1/2", "b/2"]


def test_group_by_value_keeps_the_order_of_first_use(eddy):
    by_letter = {"group_by_value": {"value": "${! content().slice(0, 1) }"}}
    made = through(eddy, [by_letter, SIZES], "b1", "a1", "b2")
    assert made == ["b1/2", "b2/2", "a1/1"]


def test_group_by_value_flags_a_message_that_has_no_value(eddy):
    proxy = eddy(ECHO, processing({"group_by_value": {"value": "${! this.kind }"}}))
    assert_problem(proxy.post(batch({"kind": 1}, "not json"), headers=PARTS), 400)


def test_select_parts_picks_from_both_ends(eddy):
    picking = {"select_parts": {"parts": [-1, 0, 0, 3, -4]}}
    assert through(eddy, [picking], "a", "b", "c") == ["c", "a", "a"]


@pytest.mark.parametrize(
    ("index", "made"), [(0, "Aab"), (1, "aAb"), (9, "abA"), (-1, "abA"), (-2, "aAb"), (-9, "Aab")]
)
def test_insert_part_finds_its_place(eddy, index, made):
    adding = {"insert_part": {"index": index, "content": "${! content().uppercase() }"}}
    assert through(eddy, [adding], "a", "b") == list(made)


def test_bounds_check_drops_the_whole_batch(eddy):
    bounds = {"max_part_size": 3, "min_parts": 2, "max_parts": 3}
    proxy = eddy(ECHO, processing({"bounds_check": bounds}))
    for dropped in (["a"], ["a"] * 4, ["a", "long"], ["a", ""]):
        assert bodies(proxy.post(batch(*dropped), headers=PARTS)) == []
    assert bodies(proxy.post(batch("a", "bcd"), headers=PARTS)) == ["a", "bcd"]


@pytest.mark.parametrize(
    "dropping", [{"bounds_check": {"max_part_size": 1}}, {"select_parts": {"parts": [1]}}]
)
def test_a_failure_is_not_dropped_and_called_a_success(eddy, dropping):
    assert_problem(eddy(ECHO, processing(FAIL, dropping)).post("long"), 400)


def test_switch_keeps_the_order_whatever_a_case_drops(eddy):
    dropping = {"mapping": 'root = if content() == "a1" { deleted() }'}
    cases = [{"check": STARTS_WITH_A, "processors": [dropping]}]
    assert through(eddy, [{"switch": cases}], "a1", "b1", "a2", "b2") == ["b1", "a2", "b2"]


def test_switch_gathers_a_case_for_processors_that_work_on_batches(eddy):
    cases = [{"check": STARTS_WITH_A, "processors": [{"bounds_check": {"min_parts": 2}}, SIZES]}]
    assert through(eddy, [{"switch": cases}], "a1", "b1", "a2") == ["a1/2", "b1", "a2/2"]


def test_an_input_keeps_its_order_through_splits_and_waits(eddy):
    steps = processing(
        {"insert_part": {"content": "${! content() }+"}},
        {"parallel": {"processors": [{"sleep": {"duration": "${! random_int(max: 3) }ms"}}]}},
        {"split": {}},
    )
    lines = [str(n) for n in range(30)]
    done = eddy.run("{input: {stdin: {}}, output: {stdout: {}}}", steps, stdin="\n".join(lines))
    assert done.stdout.split() == [made for line in lines for made in (line, line + "+")]
