"""The two ways in which input can be wrong."""


class InputError(ValueError):
    """A file, parameter or argument cannot be used. The text is one line for the user."""


class MessageError(ValueError):
    """One message cannot be used. The text is a fixed phrase, under which it is counted."""
