"""Chooses which of the numbers that a Python function reads are passed at run time.

A number is compiled in, which gives the best code, until the same function comes with another.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

Places = frozenset[int]
NONE: Places = frozenset()

_all_constant = ContextVar("all_constant", default=False)


@dataclass
class History:
    """Of one function and signature, whatever its numbers are. A number is its eight bytes."""

    compiled_in: tuple[bytes, ...] = ()  # those of the latest compile with constants
    varying: Places = NONE
    refused: set[Places] = field(default_factory=set)

    def choose(self, numbers: tuple[bytes, ...]) -> Places:
        if not self.compiled_in or _all_constant.get():
            return NONE
        pairs = enumerate(zip(numbers, self.compiled_in, strict=True))
        places = self.varying.union(i for i, (now, before) in pairs if now != before)
        self.varying = NONE if places in self.refused else places
        return self.varying

    def refuse(self, places: Places) -> None:
        """One of those must be a constant."""
        self.refused.add(places)
        self.varying = NONE


@contextmanager
def all_constant() -> Iterator[None]:
    """For code that may be stored, which a process with another history must recognise."""
    token = _all_constant.set(True)
    try:
        yield
    finally:
        _all_constant.reset(token)
