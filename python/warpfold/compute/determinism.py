"""How far the bits of a reduction must repeat."""

import enum

__all__ = ["Determinism"]


class Determinism(enum.IntEnum):
    """Every reduction gives the same bits from run to run, on one model of GPU.

    With `GPU_TO_GPU`, a float sum has the same bits on any model, and in any order of its items.
    """

    NOT_GUARANTEED = 0
    RUN_TO_RUN = 1
    GPU_TO_GPU = 2
