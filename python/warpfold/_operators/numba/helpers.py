"""The Python functions of an operator, in the forms in which Numba compiles them."""

import inspect
from dataclasses import dataclass
from functools import cached_property
from types import CellType, CodeType, FunctionType
from typing import Any

from ..meaning import FrozenFunction
from .frontend import MARK, backend, own_type, templates

Dispatcher = backend().Dispatcher
_STARRED = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


class Helper:
    """A function that an operator calls, or the operator itself.

    Numba takes keyword-only parameters and *args wrongly or not at all, so a call by name binds its
    arguments as Python does, and goes to the `positional` form.
    """

    def __init__(self, frozen: FrozenFunction, prefix: str) -> None:
        """The prefix keeps its symbol apart from those of other operators' helpers."""
        code = self._code = frozen.code
        self.name = code.co_name
        self.inlined = not frozen.recursive
        self.signatures = tuple(
            templates.signature(*map(own_type, (each.return_type, *each.args)))
            for each in frozen.signatures
        )
        self.variables = {name: own_type(kind) for name, kind in frozen.variables.items()}
        count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags & _STARRED).bit_count()
        # The parameters of the positional form.
        self.order = code.co_varnames[:count]
        self._symbol = f"{prefix}.{self.name}"
        # Numba links a recursive call only if the function's module can be imported.
        self._scope: dict[str, Any] = {"__name__": __name__, MARK: self}
        self._cells = tuple(CellType() for _ in code.co_freevars)
        self._forms: dict[bool, Any] = {}
        self.function = self._function(code)

    def _function(self, code: CodeType) -> FunctionType:
        function = FunctionType(code, self._scope, None, None, self._cells)
        if not self.inlined or code is self._code:
            function.__qualname__ = self._symbol
        return function

    def complete(
        self,
        scope: dict[str, Any],
        cells: tuple[Any, ...],
        defaults: tuple[Any, ...],
        keyword_defaults: dict[str, Any],
    ) -> None:
        """Gives it the values that it reads, among which it may itself be."""
        self._scope.update(scope)
        for cell, value in zip(self._cells, cells, strict=True):
            cell.cell_contents = value
        self.function.__defaults__, self.function.__kwdefaults__ = defaults, keyword_defaults

    def owns(self, function: FunctionType) -> bool:
        """Whether it is a form of this one. A function defined inside has the same globals."""
        return function.__code__.co_qualname == self._code.co_qualname

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def positional(self, constants: dict[str, Any]) -> Any:
        """The form with plain parameters, for a call in which some are known to be `constants`."""
        if not self.inlined:
            return self._recursive
        function = self._positional()
        setattr(function, MARK, constants)
        return Dispatcher(function, True)

    @cached_property
    def _recursive(self) -> Any:
        return Dispatcher(self._positional(), False)

    def _positional(self) -> FunctionType:
        code = self._code.replace(
            co_argcount=len(self.order),
            co_posonlyargcount=0,
            co_kwonlyargcount=0,
            co_flags=self._code.co_flags & ~_STARRED,
        )
        return self._function(code)

    def general(self, unpacked: bool) -> Any:
        """The form with the function's own parameters, or None if Numba would take those wrongly.

        It serves a call that is not by name, or one with an `unpacked` tuple of unknown length.
        """
        if self._code.co_kwonlyargcount:
            return None
        inlined = self.inlined and not unpacked and not self._code.co_flags & _STARRED
        if inlined not in self._forms:
            self._forms[inlined] = Dispatcher(self.function, inlined)
        return self._forms[inlined]

    @property
    def _numba_type_(self) -> Any:
        """As a member of a tuple."""
        return getattr(self.general(False), "_numba_type_", None)


@dataclass
class Partial:
    """A functools.partial."""

    function: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
