"""The `spacy crf-ner` command group, and how its commands fail."""

import functools
import inspect
import io
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from spacy.cli import app as spacy_app
from tqdm import tqdm
from typer.core import TyperCommand
from typer.main import get_command

from ..runtime.errors import InputError
from ._options import spell_options

_RESUMABLE = ("train", "distil", "annotate")
_INTERRUPTED = 130  # The exit status that shells give Ctrl-C.

app = typer.Typer(
    name="crf-ner",
    help="Train and run fast named-entity recognisers.\n\n"
    "If you have annotated data, start with `train`. If you have only raw text, try the ready-made "
    "English model with `annotate en_crf_web`, or mark your own entities with `label`.",
    no_args_is_help=True,
)
spacy_app.add_typer(app)


def echo(message: object, *, err: bool = False) -> None:
    """Print a line, with any setting that it names spelled as an option."""
    with tqdm.external_write_mode(nolock=True):  # Above a progress bar, not through it.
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
        echo(f"Error: {_describe(error)}", err=True)
        sys.exit(1)


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory. Close other programs, or give it less data at a time."
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def _format_warning(message: object, *_: object) -> str:
    return f"Warning: {with_options(message)}\n"


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The error for a missing option or argument also says what it is for."""
        try:
            return super().parse_args(ctx, args)
        except typer.BadParameter as error:
            error.message = error.message or getattr(error.param, "help", "")
            raise


def command(run: Callable[..., None]) -> Callable[..., None]:
    """Register a command under its function's name."""

    @functools.wraps(run)
    def guarded(**options: Any) -> None:
        try:
            with plain_errors():
                run(**options)
        except KeyboardInterrupt:
            resumes = " Run the same command again to resume." if run.__name__ in _RESUMABLE else ""
            echo(f"\nStopped.{resumes}", err=True)
            sys.exit(_INTERRUPTED)

    # Typer would keep the docstring's line breaks, whatever the terminal's width.
    paragraphs = inspect.cleandoc(run.__doc__ or "").split("\n\n")
    description = "\n\n".join(" ".join(paragraph.split("\n")) for paragraph in paragraphs)
    return app.command(cls=_Command, help=description, no_args_is_help=True)(guarded)
