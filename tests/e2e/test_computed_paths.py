"""A message cannot lead a path, or a variable's name, out of the place that the config names."""

import json
from urllib.parse import quote

import pytest

from harness import assert_problem
from pipelines import mapped


@pytest.fixture
def outside(eddy, tmp_path_factory):
    """A folder outside the working directory. Each has a `marker`, and `pages` links to it."""
    folder = tmp_path_factory.mktemp("outside")
    pages = eddy.folder / "pages"
    pages.mkdir()
    for file, text in ((folder, "outer"), (eddy.folder, "inner"), (pages, "page")):
        (file / "marker").write_text(json.dumps(text))
    (pages / "link").symlink_to(folder)
    (pages / "alias").symlink_to("marker")
    return folder


def ask(proxy, name):
    return proxy.post("{}", "/post?n=" + quote(str(name)))


@pytest.mark.parametrize(
    "mapping",
    [
        'root = file("pages/" + query("n"))',
        'root = file(no_cache: true, path: "pages/%s".format(@n))',
        'root = file_rel("pages/" + @n)',
        'root = file_rel_json("pages/" + @n)',
        'let path = ["pages", @n].filepath_join()\nroot = file($path)',
        'let path = "x"\nif true { let path = "pages/" + @n }\nroot = file($path)',
        'root = [@n].map_each(n -> file("pages/" + n)).index(0)',
        'root = match @n { _ => file("pages/" + this) }',
        'root.n = @n\nroot = file("pages/" + root.n)',
        'map page { root = file("pages/" + this) }\nroot = @n.apply("page")',
    ],
)
def test_a_computed_path_stays_in_its_place(eddy, outside, mapping):
    proxy = eddy(mapped(mapping))
    assert "page" in ask(proxy, "marker").text
    assert "page" in ask(proxy, "alias").text
    for name in ("../marker", "x/../../marker", "link/marker", "link/absent"):
        assert "computed from a message" in assert_problem(ask(proxy, name), 400)["detail"]


def test_file_roots_adds_places(eddy, outside):
    reading = mapped("root = file(@n)")
    assert_problem(ask(eddy(reading), outside / "marker"), 400)
    proxy = eddy(reading, {"file_roots": [f"{outside}/"]})
    assert (
        ask(proxy, outside / "marker").json() == ask(proxy, "pages/link/marker").json() == "outer"
    )
    assert_problem(ask(proxy, f"{outside}-sibling/marker"), 400)


def test_eddys_own_files_are_out_of_reach(eddy):
    assert eddy.command("users", "add", "crm").returncode == 0
    proxy = eddy(mapped("root = file(@n)"))
    assert (
        "own files" in assert_problem(ask(proxy, "eddy-data/users/signing-key.json"), 400)["detail"]
    )


@pytest.mark.parametrize(
    "mapping",
    [
        'root = file(env("DIR") + "/x/../marker")',
        'let dir = env("DIR").or("/etc")\nroot = file([$dir, "marker"].filepath_join())',
        'root = file(if @n == "a" { env("DIR") + "/marker" } else { "other" })',
        'root = ["marker"].map_each(name -> file(env("DIR") + "/" + name)).index(0)',
    ],
)
def test_the_configs_own_path_may_lead_anywhere(eddy, outside, mapping):
    (outside / "x").mkdir()
    assert ask(eddy(mapped(mapping), DIR=outside), "a").json() == "outer"


def test_a_computed_variable_needs_a_fixed_start(eddy):
    for name in ("@n", '"" + @n', '@n + "T"', '"%s".format(@n)'):
        assert_problem(ask(eddy(mapped(f"root = env({name})"), SECRET="x"), "SECRET"), 500)
    for name in ('"RATE_" + @n.uppercase()', '"rate_%s".format(@n).uppercase()'):
        assert ask(eddy(mapped(f"root = env({name})"), RATE_EUR="2"), "eur").text == "2"


def test_the_file_output_stays_under_its_folder(eddy, outside):
    def writing(path):
        return eddy("input: {http_server: {}}", {"output.file.path": path}, DIR=outside)

    (eddy.folder / "pages/dangling").symlink_to(outside / "new")
    proxy = writing("pages/${! @n }")
    for name in ("../new", "link/new", "dangling"):
        assert_problem(ask(proxy, name), 400)
    assert not (outside / "new").exists()
    assert ask(writing('${! env("DIR") }/${! @n }'), "a/b").status == 200
    assert (outside / "a/b").read_text() == "{}\n"


def test_a_record_cannot_name_any_file_to_write(eddy, outside):
    config = "{input: {stdin: {}}, output: {file: {path: '${! content() }'}}}"
    target = outside / "new"
    assert eddy.run(config, stdin=f"{target}\n").returncode == 0
    assert not target.exists()
    assert eddy.run(config, {"file_roots": [str(outside)]}, stdin=f"{target}\n").returncode == 0
    assert target.exists()
