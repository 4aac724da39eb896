"""The manual's pages, parsed."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "CHANGELOG.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def tokens(page):
    return MarkdownIt().enable("table").parse(text(page))


def links(page):
    return [
        child.attrs["href" if child.type == "link_open" else "src"]
        for token in tokens(page)
        for child in token.children or ()
        if child.type in ("link_open", "image")
    ]


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    return {
        re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"(?m)^#+ (.*)", text(page))
    }


def section(page, heading):
    """The text from a heading to the next one."""
    return re.search(rf"(?ms)^#+ {heading}\n(.*?)(?=^#|\Z)", text(page))[1]


def rows(markdown):
    """The cells of each table row, headings included."""
    return [line.strip("| ").split(" | ") for line in markdown.splitlines() if line.startswith("|")]


def names(markdown):
    """The words that stand in code spans."""
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", markdown))))
