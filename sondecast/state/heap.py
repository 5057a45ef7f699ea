"""The C library's heap, in a process whose threads take and free large arrays. Only glibc's is tuned."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# By their numbers in malloc.h.
_SETTINGS = {
    1: 0,  # M_MXFAST: small pieces that are kept for reuse would part the large free ones
    -8: 1,  # M_ARENA_MAX: with a heap for each thread, what one has freed is of no use to the others
    -3: 32 << 20,  # M_MMAP_THRESHOLD, and
    -1: 128 << 20,  # M_TRIM_THRESHOLD: each chunk of forecasts would hand its pages back, and fault them in again
}


def tune_heap() -> None:
    if _GLIBC:
        for setting in _SETTINGS.items():
            _GLIBC.mallopt(*setting)


def release_free_pages() -> None:
    """Aligned arrays such as torch's leave holes that the next ones do not fit, several times their own size in all."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
