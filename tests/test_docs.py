"""The manual's links lead somewhere, and its samples run. docs/contributing.md has the rules."""

import io
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest
from markdown_it import MarkdownIt

from sparring.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
NOT_RUN = "<!-- not run:"

SECONDS = "0.2"
SMALLER = {  # added to a command, where they override its own
    "train": ["--seconds", SECONDS, "--threads", "1"],
    "benchmark": ["--seconds", SECONDS],
    "check": ["--episodes", "4"],
    "evaluate": ["--episodes", "4"],
    "tournament": ["--episodes", "4"],
}
READERS_FILES = {
    "mine.txt": "13465563525565\n",
    "my_games.py": """
import gymnasium
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

def make_env(size=3):
    return gymnasium.make("FrozenLake-v1", desc=generate_random_map(size, seed=0))
""",
}


def parsed(path):
    if path.suffix == ".ipynb":
        cells = nbformat.read(path, as_version=4).cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    else:
        text = path.read_text(encoding="utf-8")
    return MarkdownIt().parse(text)


def links(path):
    parts = (part for token in parsed(path) for part in token.children or ())
    return filter(None, (part.attrs.get("href") or part.attrs.get("src") for part in parts))


def anchors(path):
    """As GitHub makes them from the headings."""
    tokens = parsed(path)
    titles = (title.content for tag, title in pairwise(tokens) if tag.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def samples(page):
    """The blocks that are to be run."""
    return [
        block
        for before, block in pairwise(parsed(page))
        if block.info in ("python", "sh", "toml", "yaml") and not before.content.startswith(NOT_RUN)
    ]


def test_the_command_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/commands_reference.py"))["current_page"]()
    assert (ROOT / "docs/commands.md").read_text("utf-8") == page, "run docs/commands_reference.py"


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def is_broken(link):
        target = page.parent / link.path if link.path else page
        return not target.exists() or (link.fragment and link.fragment not in anchors(target))

    local = [link for link in map(urlsplit, links(page)) if not link.scheme]
    assert [link.geturl() for link in local if is_broken(link)] == []


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.name)
def test_a_notebook_shows_the_outputs_of_one_clean_run(notebook):
    code = [cell for cell in nbformat.read(notebook, as_version=4).cells if "outputs" in cell]
    outputs = [output for cell in code for output in cell.outputs]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not [each for each in outputs if "traceback" in each or each.get("name") == "stderr"]
    assert any(kind.startswith("image/") for each in outputs for kind in each.get("data", ()))


@pytest.fixture(scope="module")
def a_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "run"
    assert main(["train", "connect4", "--out", str(folder), *SMALLER["train"]]) == 0
    return folder


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, text in READERS_FILES.items():
        Path(name).write_text(text)
    yield
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.mark.slow
@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("page", [*filter(samples, PAGES)], ids=lambda page: page.name)
def test_the_samples_run(page, a_run, monkeypatch):
    blocks, names = samples(page), {"__name__": "__main__"}
    for block in blocks:
        if named := re.match(r"# (\w+\.\w+)\b", block.content):
            Path(named[1]).write_text(block.content, encoding="utf-8")
    for block in blocks:
        if block.info == "python":
            code = re.sub(r"(?<=StopAfterNSeconds\()[\d_.]+", SECONDS, block.content)
            above = "\n" * (block.map[0] + 1)  # so that a traceback has the page's line numbers
            exec(compile(above + code, str(page), "exec"), names)
        elif block.info == "sh":
            for line in block.content.replace("\\\n", " ").splitlines():
                run_line(line, a_run, monkeypatch)


def run_line(line, a_run, monkeypatch):
    """`[COMMAND |] sparring ... [> FILE]`, in this process. Other lines are left alone."""
    words = shlex.join(shlex.split(line, comments=True))
    if not (found := re.fullmatch(r"(?:(.+) '\|' )?sparring (.+?)(?: '>' (\S+))?", words)):
        return
    source, arguments, file = found[1], shlex.split(found[2]), found[3]
    for option, word in pairwise(arguments):
        folder = Path("runs/earlier" if word == "latest" and not Path("runs").exists() else word)
        if folder.parent == Path("runs") and option != "--out" and not folder.exists():
            shutil.copytree(a_run, folder)
    typed = subprocess.check_output(shlex.split(source), text=True) if source else "4\n"
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    with redirect_stdout(io.StringIO()) as output:
        assert main(arguments + SMALLER.get(arguments[0], [])) == 0, line
    if file:
        Path(file).write_text(output.getvalue(), encoding="utf-8")
