"""What an error of Redis means to the operator. Other folders import `RedisError` from here."""

import os
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from redis import RedisError as RedisError
from redis import exceptions

from pairsieve.errors import Unavailable

_CLUSTER = "Redis is in cluster mode, which pairsieve cannot use. Give it a Redis with one primary."
# The first match counts. An error is matched by its class or, where redis-py has none for it, by the server's words.
_REFUSALS: list[tuple[type[RedisError] | str, str]] = [
    ("without any password configured", "Redis has no password, and its URL gives one. Take it out."),
    (exceptions.AuthenticationError, "Redis refuses the user or password, or the lack of one. Correct its URL."),
    (exceptions.MasterDownError, "Redis is a replica that has lost its primary. Give the primary's URL."),
    (exceptions.ReadOnlyError, "Redis is a read-only replica. Give the primary's URL."),
    (exceptions.ClusterDownError, _CLUSTER),
    (exceptions.ClusterCrossSlotError, _CLUSTER),
    (exceptions.AskError, _CLUSTER),
    ("cluster mode", _CLUSTER),
    (exceptions.OutOfMemoryError, "Redis is out of memory. Raise its maxmemory, or delete jobs."),
    ("MISCONF", "Redis refuses writes because it cannot save to its disk. Its log has the cause."),
    ("DB index", "Redis has no database of the number that ends its URL."),
    ("protected mode", "Redis is in protected mode, and refuses other machines. Give it a password."),
    (exceptions.MaxClientsReachedError, "Redis has too many connections. Raise its maxclients."),
    (exceptions.BusyLoadingError, "Redis is loading its data. Jobs go on when it is done."),
    (exceptions.InvalidResponse, "What answers at Redis's address is not Redis. Check the port in its URL."),
]
_COMMAND = re.compile(r"(?:unknown command|permissions to run the) ['`]([\w|-]+)['`]")
# redis-py and the server both quote a command's arguments, and those can hold a password or a user's data.
_ARGUMENTS = re.compile(r"^Command # .* of pipeline caused error: |, with args beginning with.*| script: .*", re.DOTALL)


def explain(error: RedisError) -> Unavailable:
    """The cause and the fix. It names no address, user or password, so anyone may be shown it."""
    return Unavailable(_cause(error))


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        raise explain(error) from error


def is_outage(error: RedisError) -> bool:
    """Whether Redis may only be starting or away. Any other fault waits for the operator."""
    if isinstance(error, exceptions.AuthenticationError) or isinstance(error.__context__, ssl.SSLError):
        return False
    return isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError)


def _cause(error: RedisError) -> str:
    said = _ARGUMENTS.sub("", str(error))
    for sign, cause in _REFUSALS:
        if sign in said if isinstance(sign, str) else isinstance(error, sign):
            return cause
    if command := _COMMAND.search(said):
        return f"Redis refuses the command {command[1].upper()}, which pairsieve needs. Allow it there."
    if isinstance(error, exceptions.NoPermissionError):
        return "Redis refuses this user a key. Allow it the keys pairsieve:* and rq:*."
    if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
        return _connection_fault(error)
    return f"Redis refuses a command: {said.rstrip('. ')}."


def _connection_fault(error: RedisError) -> str:
    match below := error.__context__:
        case ssl.SSLCertVerificationError():
            return f"Redis's TLS certificate is not trusted: {below.verify_message}. Its URL takes ?ssl_ca_certs=FILE."
        case ssl.SSLError():
            return f"TLS with Redis failed: {below.reason or type(below).__name__}."
        case TimeoutError() if "handshake" in str(below):
            return "Redis does not answer a TLS handshake. If it has no TLS, start its URL with redis://."
        case FileNotFoundError():
            return "Redis does not answer: a socket or certificate that its URL names is not there."
        case ConnectionRefusedError():
            reason = "Connection refused"  # asyncio's own words hold the address
        case socket.gaierror():
            reason = "its host name is not known"
        case _ if isinstance(error, exceptions.TimeoutError):
            reason = "it timed out"
        case OSError(errno=int(number)) if not isinstance(below, ConnectionError):
            reason = os.strerror(number)
        case _:
            return "Redis does not answer: it hung up. If it expects TLS, start its URL with rediss://."
    return f"Redis does not answer: {reason}. Jobs go on when it is back."
