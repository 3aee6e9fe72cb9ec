"""The one kind of error that users see."""


class UserError(Exception):
    """A mistake that the user can mend. The message is one line, and names the cause and the cure."""
