"""Keeps Python's garbage collector from pausing a node.

Left alone, it now and then visits every sample in every history, which takes up to 20 ms. Samples
hold no cycles and are freed by reference counting, so it need only look at what is new.
"""

import gc

PERIOD_NS = 200_000_000


def take_over() -> None:
    """From here on, `collect_young` must be called every `PERIOD_NS`."""
    gc.freeze()
    gc.disable()


def collect_young() -> None:
    gc.collect(0)
