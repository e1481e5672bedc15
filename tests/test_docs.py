"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def name(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_a_pages_examples_run(page, server, monkeypatch):
    for settings in blocks(page, "yaml"):
        if settings.startswith("# application.yml"):
            Path("application.yml").write_text(settings)
    if page.name == "README.md":
        server.script("It has shipped.")
        monkeypatch.setenv("MAINSPRING_PROVIDERS__DEEPSEEK__BASE_URL", server.url)
        monkeypatch.setenv("DEEPSEEK_API_KEY", "key")
    source = "\n\n".join(blocks(page, "python"))
    Path("example.py").write_text(source)
    runner = ["-m", "pytest"] if "\ndef test_" in source else []
    ran = subprocess.run([sys.executable, *runner, "example.py"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
