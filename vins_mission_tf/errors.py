"""The two ways in which input can be wrong."""


class InputError(ValueError):
    """A file, parameter or argument cannot be used. The text is one line for the user."""


class MessageError(ValueError):
    """One message cannot be used. The text is a fixed phrase, under which it is counted."""


def missing_package(error: ImportError) -> str:
    """For a message. A plain `pip install` is no advice, because Ubuntu and Debian refuse it."""
    name = (error.name or "").partition(".")[0]
    return (
        f"the Python package {name}; docs/install.md shows how to add it in a virtual environment"
    )
