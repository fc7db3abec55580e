import time
from email.utils import formatdate

import pytest

from pairsieve_worker.images.download.retry_waits import seconds_to_wait


@pytest.mark.parametrize(
    ("header", "seconds"), [("120", 120), ("1.5", 1.5), ("", 0), ("soon", 0), ("-3", 0), ("nan", 0)]
)
def test_seconds(header, seconds):
    assert seconds_to_wait(header) == seconds


def test_dates():
    assert 3000 < seconds_to_wait(formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert seconds_to_wait("Wed, 21 Oct 2015 07:28:00 GMT") == 0
    assert seconds_to_wait("Wed, 21 Oct 99999 07:28:00 GMT") == 0
