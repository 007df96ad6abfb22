"""One thin module for each command.

spaCy imports these on every call of its CLI, so a command imports what does the work inside
its function.
"""

from . import (  # noqa: F401
    annotate,
    calibrate,
    check,
    convert,
    distil,
    export,
    init,
    label,
    report,
    suggest,
    train,
)
from ._app import app

__all__ = ["app"]
