"""An option that is given twice is an error, where typer would keep the last."""

from collections import Counter
from typing import Any

from typer.core import TyperGroup, TyperOption

from ..errors import InputError


class OptionsOnce(TyperGroup):
    """The top of the command line. It checks every command below it."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        command: Any = self
        for word in args:
            if isinstance(command, TyperGroup):
                command = command.commands.get(word)
        given = Counter(word.partition("=")[0] for word in args)
        for option in command.params if command else []:
            if isinstance(option, TyperOption) and not option.multiple and sum(given[flag] for flag in option.opts) > 1:
                raise InputError(f"{option.opts[0]} is given twice. Give it once.")
        return super().resolve_command(ctx, args)
