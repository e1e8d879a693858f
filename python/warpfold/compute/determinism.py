"""How far the bits of a reduction must repeat."""

import enum

__all__ = ["Determinism"]


class Determinism(enum.IntEnum):
    """Every reduction gives the same bits from run to run, on one model of GPU."""

    NOT_GUARANTEED = 0
    RUN_TO_RUN = 1
    GPU_TO_GPU = 2
