import ast
import re
import subprocess
import sys
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["games", "agents", "training", "cli"]  # each may import those before it


def imports(path):
    """The full name of everything that a source file imports."""
    package = ".".join(["sparring", *path.relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    banned = [f"sparring.{above}" for above in LAYERS[LAYERS.index(layer) + 1 :]]
    banned += LAYERS  # as top-level names, which exist only inside a checkout
    if layer == "games":
        banned.append("torch")
    sources = [*(ROOT / layer).rglob("*.py"), *(ROOT / layer).rglob("*.pyi")]
    assert sources
    assert [
        (path.name, name)
        for path in sources
        for name in imports(path)
        if any(f"{name}.".startswith(f"{prefix}.") for prefix in banned)
    ] == []


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_every_export_is_shown_to_users(layer):
    """One that isn't worth a mention isn't worth exporting."""
    files = [*ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.py"), *ROOT.glob("notebooks/*.ipynb")]
    words = set(re.findall(r"\w+", " ".join(file.read_text("utf-8") for file in files)))
    assert set(import_module(f"sparring.{layer}").__all__) - words == set()


@pytest.mark.parametrize(
    ("command", "heavy"),
    [
        ("--help", {"torch", "numba"}),
        ("games", {"torch"}),
        ("solve tictactoe 5", {"torch"}),
        ("benchmark connect4 --seconds 0.01 --set game.rows=5", {"torch"}),
    ],
)
def test_light_commands_stay_light(command, heavy):
    script = (
        "import sys; from sparring.cli.main import main; "
        "code = main(); print(*sys.modules); sys.exit(code)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, *command.split()], text=True)
    modules = set(output.splitlines()[-1].split())
    assert "sparring.cli.main" in modules
    assert not heavy & modules
