import re
from importlib import import_module

import pytest

from sparring.cli.main import COMMANDS, main
from sparring.games import InputError


@pytest.fixture
def fail_with(monkeypatch):
    def fail_with(error):
        def games(debug: bool = False):
            raise error

        monkeypatch.setattr(import_module("sparring.cli.games"), "games", games)

    return fail_with


def test_help_lists_every_command(capsys):
    assert main(["--help"]) == 0
    assert set(COMMANDS) <= set(re.findall(r"^\W+(\w+)  ", capsys.readouterr().out, re.MULTILINE))


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_help_has_an_example(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"Example: sparring {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("trian", "'train'"), ("games --jsno", "--json"), ("benchmark", "GAME")],
)
def test_bad_usage_names_its_fault(arguments, message, capsys):
    assert main(arguments.split()) == 2
    out, err = capsys.readouterr()
    assert (out, message in err) == ("", True)


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (InputError("No [bold]x[/] :smile:."), 2, "Error: No [bold]x[/] :smile:.\n"),
        (InputError("No \x1b[2J\udcff."), 2, "Error: No \\x1b[2J\\udcff.\n"),
        (InputError("x" * 5000), 2, f"Error: {'x' * 500} ... {'x' * 500}\n"),
        (OSError("The disk is full."), 1, "Error: The disk is full.\n"),
        (KeyError("x"), 1, "Error: KeyError: 'x'\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
    ids=["markup", "escapes", "long", "disk", "bug", "interrupt"],
)
def test_an_error_becomes_one_plain_line_and_an_exit_code(fail_with, capsys, error, code, message):
    fail_with(error)
    assert (main(["games"]), *capsys.readouterr()) == (code, "", message)


def test_debug_lets_the_traceback_through(fail_with):
    fail_with(InputError("No."))
    with pytest.raises(InputError):
        main(["games", "--debug"])
