"""Faults for the processes that the tests start. Python imports this from PYTHONPATH; `traps.Traps` steers it."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

TRAPS = Path(os.environ["TRAPS"])


def note(log, line):
    with (TRAPS / log).open("a") as file:
        file.write(f"{line}\n")


def publishing(name):
    note("published.log", name)
    for trap in TRAPS.glob("*.set"):
        with suppress(FileNotFoundError):
            if trap.read_text() in name:
                sprung = trap.rename(trap.with_suffix(".sprung"))
                while sprung.exists():
                    time.sleep(0.02)


def reaching(host):
    if host not in ("127.0.0.1", b"127.0.0.1", None):
        note("outside.log", host)
        raise PermissionError(f"The tests reach only 127.0.0.1, not {host}.")


def audit(event, arguments):
    if event == "os.link":
        publishing(str(arguments[1]))
    elif event == "open" and ".pairsieve-draft-" in str(arguments[0]) and arguments[1] == "w+":
        if (TRAPS / "disk-full").exists():
            Path(arguments[0]).symlink_to("/dev/full")
    elif event == "socket.getaddrinfo":
        reaching(arguments[0])
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        reaching(arguments[1][0])
    elif event == "import" and arguments[0] == "pairsieve_worker.images.load":
        weaken_the_decoder()


def weaken_the_decoder():
    """A JPEG that ends in CRASH or HANG does so."""
    from PIL.JpegImagePlugin import JpegImageFile

    read_header = JpegImageFile._open

    def _open(image):
        data = image.fp.getvalue() if hasattr(image.fp, "getvalue") else b""
        if data.endswith(b"CRASH"):
            signal.raise_signal(signal.SIGSEGV)
        while data.endswith(b"HANG"):
            time.sleep(1)
        read_header(image)

    JpegImageFile._open = _open


sys.addaudithook(audit)
# A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
