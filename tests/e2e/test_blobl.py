"""`eddy blobl`."""

import subprocess

import pytest

from harness import BINARY


@pytest.fixture
def blobl(tmp_path):
    def run(*arguments, stdin=""):
        command = [BINARY, "blobl", *arguments]
        done = subprocess.run(
            command, input=stdin.encode(), capture_output=True, cwd=tmp_path, timeout=30
        )
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


@pytest.mark.parametrize(
    ("arguments", "stdin", "stdout"),
    [
        (["root.n = this.n + 1"], '{"n":1}\n{"n":2}', '{"n":2}\n{"n":3}\n'),
        (["name.uppercase()"], '{"name":"ada"}\n', "ADA\n"),
        (["content().length()"], "\ufeffab\r\nabc\r\n", "2\n3\n"),
        (["root = if this > 1 { deleted() }"], "1\n2\n0\n", "1\n\n0\n"),
        (["root = counter()"], "a\nb\n", "1\n2\n"),
        (["this"], "", ""),
        (["--raw", "this.uppercase()"], 'not "json"\n', 'NOT "JSON"\n'),
        (["-r", "[this.string(), content().string()]"], "12\n", '["12","12"]\n'),
        (["-rp", "meta a = 1"], "[1]\n", "[1]\n"),
        (["--pretty", "this"], '{"a":["<"]}', '{\n  "a": [\n    "<"\n  ]\n}\n'),
        (["-p", "this.a"], '{"a":"[1]"}', "[1]\n"),
    ],
)
def test_each_line_is_mapped(blobl, arguments, stdin, stdout):
    assert blobl(*arguments, stdin=stdin) == (0, stdout, "")


def test_a_line_that_fails_is_named_and_the_rest_go_on(blobl):
    status, stdout, stderr = blobl("this.n * 2", stdin='{"n":1}\n{"n":\n{"n":3}\n')
    assert (status, stdout) == (0, "2\n6\n")
    assert stderr.startswith("input line 2: ")
    assert stderr.count("\n") == 1


def test_a_syntax_error_is_pointed_at(blobl):
    status, stdout, stderr = blobl('root.a = 1\nroot.b = "é".upercase()', stdin="{}")
    heading, line, mark = stderr.splitlines()
    assert (status, stdout) == (1, "")
    assert heading.startswith("eddy: mapping:2:")
    assert "uppercase" in heading
    assert line[mark.index("^") :].lstrip(".") == "upercase()"


def test_a_file_imports_from_its_own_folder(blobl, tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/lib.blobl").write_text("map double { root = this * 2 }")
    main = '\ufeffimport "lib.blobl"\r\nroot = this.apply("double")\r\n'
    (tmp_path / "maps/main.blobl").write_text(main)
    assert blobl("-f", "maps/main.blobl", stdin="21") == (0, "42\n", "")


def test_an_error_in_a_file_names_it(blobl, tmp_path):
    (tmp_path / "bad.blobl").write_text("\nroot = nope()\n")
    status, _, stderr = blobl("-f", "bad.blobl")
    assert status == 1
    assert stderr.startswith("eddy: bad.blobl:2:8: ")


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ([], "-f FILE"),
        (["-f", "a.blobl", "this"], "either"),
        (["-f", "absent.blobl"], "absent.blobl"),
        (["--max-token-length", "3", "this"], "line 1 is longer than 3"),
    ],
)
def test_bad_usage_is_explained(blobl, arguments, culprit):
    status, stdout, stderr = blobl(*arguments, stdin="1234")
    assert (status, stdout) == (1, "")
    assert culprit in stderr


def test_a_result_comes_before_the_input_ends():
    pipe = subprocess.PIPE
    with subprocess.Popen([BINARY, "blobl", "this + 1"], stdin=pipe, stdout=pipe) as process:
        process.stdin.write(b"1\n")
        process.stdin.flush()
        assert process.stdout.readline() == b"2\n"
