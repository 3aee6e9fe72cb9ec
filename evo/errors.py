"""The one kind of error that users see."""

import errno

_CURES = {errno.ENOSPC: "Free some space", errno.EISDIR: "Name a file in it", errno.EACCES: "Check its permissions"}


class UserError(Exception):
    """A mistake that the user can mend. The message is one line, and names the cause and the cure."""


def explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        subject = f"{error.filename}: " if error.filename else ""
        return f"{subject}{error.strerror}. {_CURES.get(error.errno or 0, 'Check the path')}."
    return (
        str(error) if isinstance(error, UserError | OSError) else f"Ecotone has a fault ({error!r}). Please report it."
    )
