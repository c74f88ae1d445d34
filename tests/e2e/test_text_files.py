"""Configs and the files beside them are UTF-8, and any other encoding is named as the cause."""

import pytest

CONFIG = "input: {stdin: {}}\n# Zoë\noutput: {stdout: {}}\n"
ENCODINGS = pytest.mark.parametrize(
    ("codec", "line", "column"), [("cp1252", 2, 5), ("utf-16", 1, 1), ("utf-16-le", 1, 1)]
)


def refusal(done):
    assert done.returncode != 0
    return done.stdout + done.stderr


@ENCODINGS
def test_a_config(eddy, tmp_path, codec, line, column):
    (tmp_path / "saved.yaml").write_bytes(CONFIG.encode(codec))
    said = refusal(eddy.command("lint", "saved.yaml"))
    assert "not UTF-8" in said
    assert f"saved.yaml:{line}:{column}" in said


@ENCODINGS
def test_an_env_file_and_a_file_of_bloblang(eddy, tmp_path, codec, line, column):
    (tmp_path / "saved").write_bytes("# a\n# Zoë\n".encode(codec))
    importing = CONFIG + "pipeline: {processors: [{mapping: 'from \"saved\"'}]}"
    for done in (
        eddy.lint(CONFIG, "--env-file", "saved"),
        eddy.lint(importing),
        eddy.command("blobl", "-f", "saved"),
    ):
        assert f"saved: the text is not UTF-8 at line {line}, column {column}" in refusal(done)
