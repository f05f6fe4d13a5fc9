"""Errors meant for users. Messages say what, where and what to do, and hold no patient data."""


class SequelaError(Exception):
    """Base of every error that Sequela raises on purpose."""


class InputError(SequelaError):
    """A file, option or table that the user supplied cannot be used."""


class DatabaseError(SequelaError):
    """The database could not be reached, or refused a statement."""


class TooLittleData(SequelaError):
    """A step has too little to work on. A run reports the reason and goes on with the other steps."""


class WriterBusy(DatabaseError):
    """Another command is writing the same results."""
