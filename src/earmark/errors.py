"""The one exception that stands for bad input."""


class EarmarkError(Exception):
    """Something the user can put right. The message is one line and says how."""
