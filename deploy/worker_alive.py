#!/usr/bin/env python
"""The health check of a worker's container, which has no port: does Redis hold a fresh heartbeat from this host?"""

import socket
import sys

from pairsieve.jobs.redis.board import Board
from pairsieve.settings import Settings

url = Settings.load().redis_url
if not url:
    sys.exit("PAIRSIEVE_REDIS_URL is not set.")
hosts = {worker.name.rpartition("-")[0] for worker in Board(url.get_secret_value()).presence.workers()}
if socket.gethostname() not in hosts:
    sys.exit("No worker on this host has sent a heartbeat lately.")
