"""Which back end answers for a lattice."""

from . import reference
from .lattice import Backend, Lattice

BACKEND_NAMES = ("auto", "reference", "numba")


def choose_backend(name: str, lattice: Lattice) -> Backend:
    if name == "reference":
        return reference
    from . import numba_backend

    return numba_backend
