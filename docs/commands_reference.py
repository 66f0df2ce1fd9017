"""Rewrites the reference in commands.md from the code: `python docs/commands_reference.py`."""

from inspect import cleandoc
from pathlib import Path

from typer.main import get_command

from sparring.cli.main import build_app

PAGE = Path(__file__).with_name("commands.md")
MARK = "<!-- The rest is written by `python docs/commands_reference.py`. -->\n"


def current_page() -> str:
    guide, _, _ = PAGE.read_text(encoding="utf-8").partition(MARK)
    commands = get_command(build_app()).commands
    jobs = [
        f"| [`{name}`](#{name}) | {_paragraphs(command)[0]} |" for name, command in commands.items()
    ]
    contents = "\n".join(["| Command | Job |", "| --- | --- |", *jobs])
    return "\n".join([guide + MARK, contents, *map(_section, commands.values())]) + "\n"


def _section(command) -> str:
    *about, example = _paragraphs(command)
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    usage = " ".join(["sparring", command.name, *map(_placeholder, arguments), "[OPTIONS]"])
    rows = [_row(each) for each in command.params if not each.hidden]
    parts = [
        f"\n## {command.name}",
        f"`{usage}`",
        " ".join(about),
        f"Example: `{example.removeprefix('Example: ')}`",
        "\n".join(["| Takes | Default | Meaning |", "| --- | --- | --- |", *rows]),
    ]
    return "\n\n".join(parts)


def _paragraphs(command) -> list[str]:
    return [" ".join(part.split()) for part in cleandoc(command.help).split("\n\n")]


def _placeholder(argument) -> str:
    name = (argument.metavar or argument.name.upper()).strip("[]")
    name += "..." * (argument.nargs == -1 and not name.endswith("..."))
    return name if argument.required else f"[{name}]"


def _row(parameter) -> str:
    if parameter.param_type_name == "argument":
        name = _placeholder(parameter).strip("[]")
    else:
        value = "" if parameter.is_flag else parameter.metavar or parameter.name.upper()
        name = f"{' / '.join(parameter.opts + parameter.secondary_opts)} {value}".strip()
    default = (
        ""
        if parameter.default in (None, "") or parameter.default is False
        else f"`{parameter.default}`"
    )
    return f"| `{name}` | {default} | {parameter.help} |"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
