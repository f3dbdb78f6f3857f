"""The manual's pages are current, and lead to each other."""

import re

import pytest

import make_docs
from manual import DOCS, ROOT

PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


@pytest.mark.parametrize("writer", make_docs.WRITERS, ids=lambda writer: writer.__name__)
def test_the_generated_pages_are_current(writer):
    for name, text in writer.pages().items():
        assert (DOCS / name).read_text("utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', text):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        headings = (
            re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor and target.exists() else []
        )
        if not target.exists() or (
            anchor and anchor not in [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
        ):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    """The two generated references list their own."""
    listed = set(re.findall(r"\]\((docs/[^)#]+\.md)", (ROOT / "README.md").read_text("utf-8")))
    assert listed == {page.relative_to(ROOT).as_posix() for page in [*DOCS.glob("*.md"), *DOCS.glob("*/*.md")]}
