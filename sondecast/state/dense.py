"""Content that is mostly 32-bit numbers, in about a quarter less room than plain compression leaves it.

Its strings of bytes are joined, and each word is replaced by the bits in which it differs from the one before. Then the
first bytes of all words are compressed together, the second bytes likewise, and so on.
"""

from typing import Any

import msgpack
import numpy as np
import pyarrow as pa

_WORD = 4
_LEVEL = 5


def squeeze(content: Any) -> list[tuple[int, bytes]]:
    """Of dicts, lists, tuples and plain values."""
    words = bytearray()
    frame = msgpack.packb(_lift(content, words))
    changes = np.frombuffer(words, np.uint32)
    changes[1:] ^= changes[:-1].copy()
    parts = [frame, *(plane.tobytes() for plane in changes.view(np.uint8).reshape(-1, _WORD).T)]
    return [(len(part), pa.Codec("zstd", _LEVEL).compress(part, asbytes=True)) for part in parts]


def _lift(value: Any, words: bytearray) -> Any:
    """With its strings of bytes moved to `words`, and their places there left behind."""
    if isinstance(value, bytes):
        place = msgpack.packb((len(words), len(words) + len(value)))
        words.extend(value + bytes(-len(value) % _WORD))
        return msgpack.ExtType(0, place)
    if isinstance(value, dict):
        return {key: _lift(item, words) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_lift(item, words) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def expand(squeezed: list[tuple[int, bytes]]) -> Any:
    frame, *planes = (pa.decompress(part, size, "zstd", asbytes=True) for size, part in squeezed)
    changes = np.stack([np.frombuffer(plane, np.uint8) for plane in planes], axis=1).view(np.uint32)
    words = np.bitwise_xor.accumulate(changes.ravel()).tobytes()
    return msgpack.unpackb(frame, ext_hook=lambda _, place: words[slice(*msgpack.unpackb(place))], use_list=False)
