"""The errors that users are meant to read."""


class SondecastError(Exception):
    """A problem that the user can put right. The message names the cause and the remedy."""


class Damaged(SondecastError):
    """Stored data is not what was written. The message is a clause that says how this shows."""
