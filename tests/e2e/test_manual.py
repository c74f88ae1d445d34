"""Every YAML block of README.md and the written pages of docs/ passes `eddy lint`."""

import re
import textwrap

import pytest

from harness import ROOT

GENERATED = {"components.md", "bloblang-reference.md"}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# What a fragment stands under, by how it begins.
SURROUNDINGS = {
    "- ": "pipeline:\n processors:\n",
    "auth:": "input:\n http_server:\n",
    "cursor:": "input:\n poll:\n  url: http://127.0.0.1:9000\n",
    "http_client:": "output:\n",
    "sql_transform:": "pipeline:\n processors:\n -\n",
}


def blocks():
    for page in PAGES:
        if page.name in GENERATED:
            continue
        found = re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        for number, block in enumerate(found, 1):
            if not all(line.startswith("#") for line in block.splitlines()):
                yield pytest.param(block, id=f"{page.name}-{number}")


def as_config(block):
    for start, above in SURROUNDINGS.items():
        if block.startswith(start):
            return above + textwrap.indent(block, "  ")
    return block


@pytest.mark.parametrize("block", list(blocks()))
def test_yaml_block_lints(eddy, block):
    done = eddy.lint(as_config(block), "--skip-env-var-check")
    assert done.returncode == 0, done.stdout + done.stderr
