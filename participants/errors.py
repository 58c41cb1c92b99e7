"""The error that commands show without a traceback."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and the remedy."""


class UnsupportedFileError(InputError):
    """A file cannot be opened as a table, so it is unknown whether it holds trials."""


class MissingColumnError(InputError):
    """A table lacks a column that the task or an option needs."""


class EmptyFileError(InputError):
    """A file has no rows."""


def describe(error: Exception) -> str:
    """An error in words for the person at the keyboard."""
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename2 or error.filename}: " if error.filename else ""
        remedy = " Close it in other programs, or check its permissions." if isinstance(error, PermissionError) else ""
        return f"{where}{error.strerror}.{remedy}"
    return str(error)
