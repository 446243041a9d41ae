"""The measure of memory by which PySpark decides when to spill."""

from __future__ import annotations

import ctypes
import mmap
import os

import pyspark.shuffle

# Below this, what malloc holds back is not worth a walk through its heap.
_TRIM_ABOVE_MIB = 48


def measure_live_memory() -> None:
    """PySpark's own measure counts freed memory, so its limit would creep up with each spill."""
    usage = os.open("/proc/self/statm", os.O_RDONLY)
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)

    def resident_mib() -> int:
        return int(os.pread(usage, 128, 0).split()[1]) * mmap.PAGESIZE >> 20

    def live_mib() -> int:
        if (used := resident_mib()) < _TRIM_ABOVE_MIB or not trim:
            return used
        trim(0)
        return resident_mib()

    pyspark.shuffle.get_used_memory = live_mib
