"""A place for Unix sockets, whose paths may have only about 100 bytes."""

import os
import tempfile

from pairsieve.errors import Unavailable

# macOS allows 103 bytes, and a socket takes 32 of them with its private folder.
_LONGEST_FOLDER = 71


def short_temporary_folder() -> str:
    """TMPDIR, or one of the system's own where that is too long."""
    for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm"):
        if len(os.fsencode(folder)) <= _LONGEST_FOLDER and os.access(folder, os.W_OK | os.X_OK):
            return folder
    raise Unavailable(f"/tmp cannot be written, and TMPDIR is too long for a socket: at most {_LONGEST_FOLDER} bytes.")
