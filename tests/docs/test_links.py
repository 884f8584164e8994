"""Every page, heading and source file that the manual points to exists."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCES = ("config", "daemon", "dsp", "models", "systemd", "tools")


def name_of(page):
    return str(page.relative_to(ROOT))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^) ]+)\)", prose(page))
    return [target for target in targets if not target.startswith("http")]


def leads_somewhere(start, link):
    name, _, anchor = link.partition("#")
    target = start.parent / name if name else start
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    assert [link for link in links(page) if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_source_file_that_is_named_exists(page):
    named = re.findall(r"`([\w/]+/\w+\.py)`", prose(page))
    homes = (ROOT, ROOT / "daemon")
    assert [name for name in named if not any((home / name).exists() for home in homes)] == []


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    linked = {ROOT / link.partition("#")[0] for link in links(readme)}
    assert [name_of(page) for page in PAGES if page not in {readme, *linked}] == []


def test_every_page_that_a_message_or_a_comment_names_exists():
    files = [path for folder in SOURCES for path in (ROOT / folder).rglob("*.*")]
    texts = [path.read_text() for path in files if path.suffix in (".py", ".toml", ".yml")]
    named = {link for text in texts for link in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", text)}
    assert len(named) > 5
    assert [link for link in named if not leads_somewhere(ROOT / "README.md", link)] == []


def test_the_architecture_page_explains_every_package():
    text = (ROOT / "docs" / "architecture.md").read_text()
    packages = [path.parent.name for top in SOURCES for path in ROOT.glob(f"{top}/*/__init__.py")]
    assert [name for name in packages if f"`{name}/`" not in text] == []
