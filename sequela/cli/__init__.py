"""The `sequela` command. Nothing heavy is imported until a command runs."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
import traceback
from pathlib import Path

from omop_adapter.errors import SequelaError
from sequela.cli.menu import app

# The exit code that typer gives for Ctrl-C.
_INTERRUPTED = 130
# At Python's default of 700, collecting among the libraries' lasting objects takes a tenth of a short job.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    """Run a command. Any failure is one message and exit code 1; SEQUELA_DEBUG=1 gives the traceback."""
    # Schedulers and containers stop a job this way, and it should tidy up as it does for Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Spares the last collection, which would only free memory that the system is about to take back.
    atexit.register(gc.freeze)
    try:
        app(prog_name="sequela")
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            print("Interrupted. The unfinished step was undone.", file=sys.stderr)
        raise
    except Exception as error:
        if os.environ.get("SEQUELA_DEBUG"):
            raise
        sys.exit(f"Error: {_describe(error)}")


def _describe(error: Exception) -> str:
    if isinstance(error, SequelaError | OSError):
        return str(error)
    # An unexpected error's own message could quote a patient's record.
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Sequela met a fault of its own ({type(error).__name__} in {Path(place.filename).name}, line "
        f"{place.lineno}). The unfinished step was undone. Set SEQUELA_DEBUG=1 to see more."
    )
