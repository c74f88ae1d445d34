"""The written pages, taken apart into sections, blocks and tables."""

import re
from dataclasses import dataclass, field

import pytest

from harness import ROOT

# The unit tests run the examples that these are printed from, and other tests keep them current.
GENERATED = {"components.md", "bloblang-reference.md"}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```\n", re.MULTILINE | re.DOTALL)
_PIECES = re.compile(rf"{_FENCED.pattern}|^#+ ([^\n]+)\n|([^\n]*\n)", _FENCED.flags)


@dataclass
class Section:
    prose: str = ""
    blocks: list[str] = field(default_factory=list)

    @property
    def spans(self):
        """Its inline code."""
        return _spans(self.prose)

    def column(self, heading):
        """The inline code under a heading of its tables."""
        found = []
        for table in re.findall(r"(?:^\|.*\n)+", self.prose, re.MULTILINE):
            names, _, *rows = (re.split(r"(?<!\\)\|", row) for row in table.splitlines())
            if f" {heading} " in names:
                found += [span for row in rows for span in _spans(row[names.index(f" {heading} ")])]
        assert found, f"no column {heading}"
        return found


def _spans(text):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


def sections_of(page):
    """By GitHub's anchors. What stands under the title is at the page's own name."""
    sections = {}
    for language, block, heading, line in _PIECES.findall(page.read_text()):
        if heading:
            anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            current = sections.setdefault(
                f"{page.name}#{anchor}" if sections else page.name, Section()
            )
        elif line:
            current.prose += line
        elif language or not re.search("<->|---->", block):  # A drawing has nothing to run.
            current.blocks.append(block)
    return sections


SECTIONS = {
    place: section
    for page in PAGES
    if page.name not in GENERATED
    for place, section in sections_of(page).items()
}

CLAIMED = {}


def covers(place, *names):
    """Claims all of a section's blocks for a test, which gets them in arguments of these names."""
    CLAIMED[place] = len(names)
    # A wrong count is for the guard to report: an error here would stop the whole suite.
    blocks = SECTIONS.get(place, Section()).blocks + [""] * len(names)
    return pytest.mark.parametrize(names, [blocks[: len(names)]], ids=[place])


def spellings(synopsis):
    """A command without its optional parts, and with all of them."""
    synopsis = " ".join(synopsis.replace("...", "").split())
    return list(dict.fromkeys([re.sub(r" \[.*?\]", "", synopsis), re.sub(r"[][]", "", synopsis)]))
