"""What holds for every page: its blocks have tests, and what it names exists."""

import functools
import importlib
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import BINARY, ROOT
from manual import CLAIMED, PAGES, SECTIONS, sections_of

FLAG = r"(?<![\w-])--?[a-zA-Z][\w-]*"
# In the comparison with Bento: one of its flags, and a value.
NOT_OURS = {"--watcher", "-x"}


def test_every_block_is_claimed_by_a_test():
    for module in Path(__file__).parent.glob("test_manual_*.py"):
        importlib.import_module(module.stem)
    written = {place: len(section.blocks) for place, section in SECTIONS.items() if section.blocks}
    assert written == CLAIMED, "each section's blocks need a test with @covers"


def mentions(program):
    """The commands of a program in any block or inline code, without what they quote."""
    found = set()
    for section in SECTIONS.values():
        for code in section.spans + section.blocks:
            joined = re.sub(r"\\\n|\n +(?=\[)|'[^'\n]*'", " ", code)
            found.update(re.findall(rf"(?:^|\$\(|\| |-u eddy )({program}[^\n|#&)]*)", joined, re.M))
    return sorted({" ".join(command.split()) for command in found})


@functools.cache
def help_of(*words):
    """The flags of a command, with those of the commands above it, and the commands below it."""
    text = subprocess.check_output([BINARY, *words, "--help"], text=True)
    own, _, below = text.partition("\nSubcommands:\n")
    flags = set(re.findall(FLAG, " ".join(re.findall(r"^  (-\S+)", own, re.MULTILINE))))
    above = help_of(*words[:-1])[0] if words else set()
    return flags | above, re.findall(r"^  (\S+)", below, re.MULTILINE)


def every_flag(*words):
    flags, below = help_of(*words)
    return flags.union(*(every_flag(*words, name) for name in below))


def usage_of(script):
    assert os.access(ROOT / script, os.X_OK)
    return " ".join(re.findall(r"^#.*", (ROOT / script).read_text().split("\nset ")[0], re.M))


@pytest.mark.parametrize("command", mentions("eddy "))
def test_a_command_of_eddy_has_its_words_and_flags(command):
    path = []
    for word in command.split()[1:]:
        below = help_of(*path)[1]
        if not below or word.startswith("-"):
            break
        assert word in below
        path.append(word)
    assert set(re.findall(FLAG, command)) <= help_of(*path)[0]


@pytest.mark.parametrize("command", mentions(r"scripts/\w+(?![\w/])"))
def test_a_script_exists_and_has_its_flags(command):
    usage = usage_of(command.split()[0])
    assert set(re.findall(FLAG, command)) <= set(re.findall(FLAG, usage))


def test_flags_that_stand_alone_exist():
    spans = [span for section in SECTIONS.values() for span in section.spans]
    named = {found[0] for span in spans if (found := re.match(r"--\w[\w-]*|-[a-zA-Z]\b", span))}
    scripts = [usage_of(file) for file in (ROOT / "scripts").iterdir() if file.is_file()]
    assert named - every_flag() - set(re.findall(FLAG, " ".join(scripts))) <= NOT_OURS


def test_files_of_the_repository_that_are_named_exist():
    code = [each for section in SECTIONS.values() for each in section.spans + section.blocks]
    named = re.findall(r"\b(?:bench|configs|deploy|scripts)/[\w./-]*", " ".join(code))
    # The caller is built from its .cpp file.
    assert {path for path in named if not (ROOT / path).exists()} <= {"bench/tools/caller"}


def test_the_architecture_page_names_real_files_and_functions():
    page = (ROOT / "docs/architecture.md").read_text()
    paths = re.findall(r"`((?:actors|app|core|net|plugins|store|tests)/[\w./]+)`", page)
    assert [path for path in paths if not (ROOT / path).exists()] == []
    steps = re.findall(r"`([\w/]+\.cpp)`(?:,| \|) `([\w:]+)`", page)
    assert len(steps) >= 15
    assert [step for step in steps if f"{step[1]}(" not in (ROOT / step[0]).read_text()] == []


@functools.cache
def places_in(page):
    return set(sections_of(page))


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=os.path.basename
)
def test_links_lead_to_a_file_and_its_heading(page):
    prose = "".join(section.prose for section in sections_of(page).values())
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)(#[^)]+)?\)", re.sub("`[^`]*`", "", prose)
    ):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or target.name + anchor in places_in(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w-]+\.md)\)", SECTIONS["README.md#documentation"].prose)
    assert {ROOT / path for path in listed} == set(PAGES[1:])
