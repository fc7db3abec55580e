"""Logs: a JSON object per line, or plain lines on a terminal. Neither shows a URL's password or query."""

import json
import logging
import re
import sys
from datetime import UTC, datetime

_USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(https?://[^\s?'\"]{1,2000})\?[^\s'\"]+")
_CONTEXT = ("job", "task")


def redact(text: str) -> str:
    """`text` without the parts of URLs that hold passwords and signatures."""
    return _QUERY.sub(r"\1?...", _USER_INFO.sub("", text))


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = redact(super().format(record))
        context = {name: getattr(record, name) for name in _CONTEXT if hasattr(record, name)}
        time = datetime.fromtimestamp(record.created, UTC)
        if sys.stderr.isatty():
            return " ".join([f"{time.astimezone():%H:%M:%S}", *context.values(), message])
        line = {"time": time.isoformat(timespec="milliseconds"), "level": record.levelname.lower()}
        return json.dumps(line | {"logger": record.name, **context, "message": message})


def configure_logging(level: str) -> None:
    """Our own messages from `level` up; libraries' only when they are errors."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("pairsieve", "pairsieve_app", "pairsieve_worker"):
        logging.getLogger(name).setLevel(level.upper())
