"""What the docs point to exists: files, headings, commands and flags."""

import re
from pathlib import Path

import pytest
import typer

from fuzz.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```.*?^```$", re.M | re.S)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
COMMANDS = {
    name: {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    | {"--help"}
    for name, command in typer.main.get_command(app).commands.items()
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [each for each in found if "://" not in each]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def code(page):
    """Each line of a fenced block, and each span."""
    fenced = "\n".join(FENCED.findall(page.read_text())).replace("\\\n", "")
    return [*fenced.splitlines(), *re.findall(r"`([^`]+)`", prose(page))]


@each_page
def test_links_resolve(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        there = page.parent / path if path else page
        if not there.exists() or (anchor and anchor not in anchors(there)):
            broken.append(link)
    assert not broken


@each_page
def test_commands_take_the_flags_that_are_shown(page):
    wrong = []
    for text in code(page):
        if command := re.search(r"(?:^|\$ |&& |\.py )fuzz ([a-z]+)([^#|]*)", text):
            name, flags = command[1], set(FLAG.findall(command[2].partition(" -- ")[0]))
            if name not in COMMANDS or flags - COMMANDS[name]:
                wrong.append(text)
    assert not wrong


@each_page
def test_a_flag_that_is_named_alone_exists(page):
    known = set().union(*COMMANDS.values())
    if page.name == "benchmarks.md":  # its scripts have flags of their own
        for script in (ROOT / "benchmarks").glob("*.py"):
            known |= set(FLAG.findall(script.read_text()))
    named = {flag for text in code(page) if FLAG.match(text) for flag in FLAG.findall(text)}
    assert not named - known


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    listed = {(index.parent / each.partition("#")[0]).resolve() for each in links(index)}
    assert not set(PAGES) - listed - {index, ROOT / "README.md"}
