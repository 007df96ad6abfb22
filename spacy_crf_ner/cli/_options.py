"""The library names a setting as Python does. Here its messages get the command line's spelling."""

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
        return option if value in ("True", "...") else f"{option} {value.strip(chr(34))}"

    return _SETTING.sub(spell, message)
