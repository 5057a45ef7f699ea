"""The errors that users are meant to read."""

import re


class SondecastError(Exception):
    """A problem that the user can put right. The message names the cause and the remedy."""


class Damaged(SondecastError):
    """Stored data is not what was written. The message is a clause that says how this shows."""


def plainly(error: object) -> str:
    """A library's error without its code or its full stop.

    >>> plainly("Failed to establish a new connection: [Errno 111] Connection refused")
    'Connection refused'
    >>> plainly("('Connection aborted.', ConnectionResetError(104, 'Connection reset by peer'))")
    'Connection reset by peer'
    """
    return re.sub(r".*\[Errno -?\d+\] |.*Error\(\d+, '(.*)'\)+$", r"\1", str(error)).rstrip(".")
