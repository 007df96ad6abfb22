"""The `spacy crf-ner` command group, and how its commands fail."""

import functools
import io
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from spacy.cli import app as spacy_app
from typer.main import get_command

from ..runtime.errors import InputError
from ._options import spell_options

app = typer.Typer(
    name="crf-ner",
    help="Prepare data for, configure, inspect and run the crf_ner component.",
    no_args_is_help=True,
)
spacy_app.add_typer(app)


def echo(message: object, *, err: bool = False) -> None:
    """Print a line, with any setting that it names spelled as an option."""
    typer.echo(with_options(message), err=err)


def with_options(message: object) -> str:
    """The message as the command line prints it."""
    return spell_options(str(message), _all_options())


@functools.cache
def _all_options() -> set[str]:
    commands = get_command(app).commands.values()  # type: ignore[attr-defined]
    return {name for command in commands for option in command.params for name in option.opts}


@contextmanager
def plain_errors() -> Iterator[None]:
    """Bad input ends in a message, no traceback, and what a console cannot show is escaped."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings.formatwarning = _format_warning  # type: ignore[assignment]
    try:
        yield
    except BrokenPipeError:
        raise  # As after `| head`. Typer ends the command quietly.
    except (InputError, OSError, MemoryError) as error:
        echo(f"Error: {'out of memory.' if isinstance(error, MemoryError) else error}", err=True)
        sys.exit(1)


def _format_warning(message: object, *_: object) -> str:
    return f"Warning: {with_options(message)}\n"


def command(run: Callable[..., None]) -> Callable[..., None]:
    """Register a command under its function's name."""

    @functools.wraps(run)
    def guarded(**options: Any) -> None:
        with plain_errors():
            run(**options)

    return app.command(no_args_is_help=True)(guarded)
