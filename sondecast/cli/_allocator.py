"""Settings of the C library's allocator, for a process whose threads take and free large arrays."""

import ctypes
import platform

# By their numbers in glibc's malloc.h.
_SETTINGS = {
    -8: 1,  # M_ARENA_MAX: with a heap for each thread, what one has freed is of no use to the others
    -3: 32 << 20,  # M_MMAP_THRESHOLD, and
    -1: 128 << 20,  # M_TRIM_THRESHOLD: each chunk of forecasts would hand its pages back, and fault them in again
}


def tune_allocator() -> None:
    if platform.libc_ver()[0] == "glibc":
        for setting in _SETTINGS.items():
            ctypes.CDLL(None).mallopt(*setting)
