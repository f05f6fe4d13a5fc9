"""The manual's pages, parsed. "The manual" in docs/architecture.md says how code blocks are marked."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    line: int
    file: str | None
    runs: bool


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    found = []
    for token in _tokens(page):
        if token.type == "fence" and token.info:
            title = re.search(r'title="(.+)"', token.info)
            language, *marks = token.info.split()
            found.append(
                Block(language, token.content, token.map[0] + 1, title and title[1], "no-run" not in marks)
            )
    return found


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or []]


def code_spans(page):
    return [each.content for each in _inline(page) if each.type == "code_inline"]


def links(page):
    return [target for each in _inline(page) if (target := each.attrGet("href") or each.attrGet("src"))]


def anchors(page):
    """As GitHub makes them."""
    tokens = _tokens(page)
    headings = (tokens[place + 1].content for place, each in enumerate(tokens) if each.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
