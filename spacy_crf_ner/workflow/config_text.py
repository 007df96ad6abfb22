"""Getting users' text, such as a path with `$`, through a config's interpolation unchanged.

`Config.to_str` doubles each `$`, which spaCy does not undo when it loads the file, and a config
has no escape for `${`. JSON's own escape for the dollar sign is safe from both.
"""

import json
from typing import Any

from thinc.api import Config

_ESCAPED_DOLLAR = "\\u0024"
# A value that holds a variable stays undecoded until it is interpolated, and so keeps its escapes.
_EMPTY_VARIABLE = "${paths.empty}"


def quoted(text: str | None) -> str:
    """`text` as a value in a config file. With `${`, the config needs `empty = ""` in [paths]."""
    value = json.dumps(text).replace("$", _ESCAPED_DOLLAR)
    return f'{value[:-1]}{_EMPTY_VARIABLE}"' if text and "${" in text else value


def set_text(config: Config, block: dict[str, Any], name: str, text: str) -> None:
    """Set a value in a block of `config`, so that interpolation gives back `text`."""
    block[name] = text
    if "${" in text:
        block[name] = quoted(text)
        config["paths"]["empty"] = ""


def escape_values(interpolated: Config) -> Config:
    """A copy of an interpolated config that can be saved, and interpolated again."""
    config = interpolated.copy()
    blocks: list[dict[str, Any]] = [config]
    for block in blocks:
        for name, value in list(block.items()):
            if isinstance(value, dict):
                blocks.append(value)
            elif isinstance(value, str):
                set_text(config, block, name, value)
    return config


def config_bytes(config: Config) -> bytes:
    """The config's file, which loads to the same values."""
    return config.to_str(interpolate=False).replace("$$", _ESCAPED_DOLLAR).encode()
