"""The library names a setting as Python does. Here its messages get the command line's spelling."""

import ast
import re
from collections.abc import Collection

_SETTING = re.compile(r"`(?P<name>[a-z_]+)=(?P<value>[^`\n]+)`")


def spell_options(message: str, options: Collection[str]) -> str:
    """`force=True` becomes --force, `scheme="io"` --scheme io, and `dev=...` --dev.

    `options` are those of all the commands. Anything else in backticks stays as it is.
    """

    def spell(setting: re.Match[str]) -> str:
        option, value = f"--{setting['name'].replace('_', '-')}", setting["value"]
        if option not in options:
            return setting[0]
        return option if value in ("True", "...") else f"{option} {_spell_value(value)}"

    return _SETTING.sub(spell, message)


def _spell_value(literal: str) -> str:
    """A list becomes a,b and a dict key=value,key=value."""
    try:
        value = ast.literal_eval(literal)
    except (ValueError, SyntaxError, TypeError):  # A placeholder, such as NAME.
        return literal
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
