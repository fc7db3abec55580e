"""How long to wait before a request is tried again: a growing back-off, or what Retry-After asks for."""

import random
import time
from email.utils import mktime_tz, parsedate_tz

FIRST_BACK_OFF = 0.5
LONGEST_WAIT = 60


def wait_before_retry(tries: int, asked_for: float) -> float | None:
    """After `tries` earlier retries. None if the server asks for longer than a download is worth."""
    back_off = min(FIRST_BACK_OFF * 2**tries * random.uniform(1, 1.5), LONGEST_WAIT)
    return None if asked_for > LONGEST_WAIT else float(max(back_off, asked_for))


def seconds_to_wait(retry_after: str) -> float:
    """Retry-After (RFC 9110, section 10.2.3) holds seconds or a date. 0 if that has passed or cannot be read."""
    try:
        if date := parsedate_tz(retry_after):
            return max(0, mktime_tz(date) - time.time())
        return max(0, float(retry_after))
    except (ValueError, OverflowError):
        return 0
