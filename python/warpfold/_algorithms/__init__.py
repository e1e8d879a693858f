"""The one way from Python to each algorithm of the C library, in a module named after its header.

Each function gives the fields of a desc and its args, for `_core.run` or `_core.Plan`.
NumPy's functions, the general calls and `warpfold.compute` differ only in how they read their own
arguments. A field that is None is left at its default, as a count is in a build. Serialised
algorithms record their fields in order, so a change of order would make them compile again.
"""

from typing import Any, TypeAlias

Fields: TypeAlias = dict[str, Any]
