"""Sphinx extension: writes the reference of every command where a page has the line `% commands`."""

import re
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

import typer

from cellmig.cli import app as application
from publishing import sources


def commands(group=None, path: str = "cellmig") -> Iterator[tuple[str, typer.core.TyperCommand]]:
    """Each command, with the words that call it."""
    for name, command in (group or typer.main.get_command(application)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        elif not command.hidden:
            yield f"{path} {name}", command


def example(path: str) -> str | None:
    """Its first use in a `bash` block of the how-to pages, all of which `tests/test_install.py` runs.

    Lines that come before it in the block, and write a file that it reads, are kept.
    """
    for page in sorted((sources.ROOT / "chapters" / "how-to").glob("*.md")):
        for block in re.findall(r"^```bash\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
            lines = re.findall(r"^cellmig (?:.*\\\n)*.*", block, re.MULTILINE)
            for place, line in enumerate(lines):
                if line.startswith(f"{path} "):
                    needed = [
                        each for each in lines[:place] if any(out in line for out in re.findall(r"--out (\S+)", each))
                    ]
                    return "\n".join([*needed, line])
    return None


def escaped(text: str) -> str:
    parts = re.sub(r"(?<![`\w])--[a-z][a-z-]+", r"`\g<0>`", text).split("`")
    parts[::2] = [re.sub(r"([|*_<>\[\]$])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def definition(option) -> str:
    if option.param_type_name == "argument":
        return f"`{option.metavar}`\n: {escaped(option.help)}"
    kind = option.type_descriptor.annotation
    choices = "|".join(get_args(kind)) if get_origin(kind) is Literal else ""
    usage = option.opts[0] if option.is_flag else f"{option.opts[0]} {option.metavar or choices or 'N'}"
    default = "" if option.default is None or option.is_flag else f" Default: `{option.default}`."
    return f"`{usage}`\n: {escaped(option.help)}{' Required.' if option.required else default}"


def section(path: str, command, reader) -> str:
    """`reader` is the `read` command beside it, whose options are listed only once."""
    own = [definition(each) for each in command.params if not getattr(each, "hidden", False)]
    shared = [definition(each) for each in reader.params if each.param_type_name == "option"] if reader else []
    if reader is not command and shared and set(shared) <= set(own):
        own = [each for each in own if each not in shared]
        own.append(f"It also takes the options of `{path.rpartition(' ')[0]} read`.")
    arguments = [each.metavar for each in command.params if each.param_type_name == "argument"]
    usage = " ".join([path, "[OPTIONS]", *arguments])
    shown = [f"For example:\n\n```bash\n{example(path)}\n```"] if example(path) else []
    return "\n\n".join([f"## {path}", escaped(command.help), f"```text\n{usage}\n```", *shown, *own])


def reference() -> str:
    every = dict(commands())
    return "\n\n".join(
        section(path, command, every.get(f"{path.rpartition(' ')[0]} read")) for path, command in every.items()
    )


def fill_in(app, name, source):
    if "\n% commands\n" in source[0]:
        app.env.note_reread()
        source[0] = source[0].replace("\n% commands\n", f"\n{reference()}\n")


def setup(app):
    app.connect("source-read", fill_in)
    return {"parallel_read_safe": True}
