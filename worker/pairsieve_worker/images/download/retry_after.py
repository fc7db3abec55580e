"""The Retry-After header of HTTP (RFC 9110, section 10.2.3)."""

import time
from email.utils import mktime_tz, parsedate_tz


def seconds_to_wait(retry_after: str) -> float:
    """The header holds either seconds or a date. 0 if that has passed or cannot be read."""
    try:
        if date := parsedate_tz(retry_after):
            return max(0, mktime_tz(date) - time.time())
        return max(0, float(retry_after))
    except (ValueError, OverflowError):
        return 0
