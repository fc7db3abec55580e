"""The decisions that wait with a finished job for its next revision.

They are a numbered series of files in its ledger. The first writer of a number wins and the others take the next, so
that no one's decision is lost. Every sixteenth file holds all that wait, so that a reader needs few of them.
"""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from pairsieve.jobs.decisions.choice import Choice, Choices
from pairsieve.jobs.ledger import Ledger

_FOLDER = "decisions"
_WHOLE_EVERY = 16
_Changes = Mapping[int, Choice | None]  # None takes a row's waiting decision back


def waiting(ledger: Ledger) -> Choices:
    """By row."""
    return _read(ledger)[1]


def add(ledger: Ledger, choices: Choices) -> Choices:
    """Returns all that then wait."""
    return _write(ledger, choices)


def take_back(ledger: Ledger, rows: Iterable[int]) -> Choices:
    return _write(ledger, dict.fromkeys(rows))


def forget(ledger: Ledger, rows: set[int]) -> None:
    """Out of every file of the series."""
    (ledger.files / _FOLDER).remove_drafts()
    for name in ledger.files.walk(_FOLDER):
        stored = ledger.files.read_json(name)["rows"]
        if len(rest := [line for line in stored if line[0] not in rows]) < len(stored):
            ledger.files.write_json(name, {"rows": rest}, replace=True)


def _write(ledger: Ledger, changes: _Changes) -> Choices:
    while True:
        number, choices = _read(ledger)
        _change(choices, changes)
        stored = (changes if number % _WHOLE_EVERY else choices).items()
        record = {"rows": [[row, choice and list(choice)] for row, choice in stored]}
        with suppress(FileExistsError):
            # The draft lies in a folder of its own, since a job that has just ended removes those in its ledger.
            (ledger.files / _FOLDER).write_json(_name(number).removeprefix(f"{_FOLDER}/"), record, exclusive=True)
            return choices


def _read(ledger: Ledger) -> tuple[int, Choices]:
    """The next number, and what waits."""
    count = max((int(name[:8]) + 1 for name in ledger.files.names(_FOLDER) if name[:8].isdigit()), default=0)
    names = map(_name, range(max(0, count - 1) // _WHOLE_EVERY * _WHOLE_EVERY, count))
    choices: Choices = {}
    with ThreadPoolExecutor(_WHOLE_EVERY) as threads:
        for record in threads.map(ledger.files.read_json, names):
            _change(choices, _changes_in(record))
    return count, choices


def _changes_in(record: dict[str, Any]) -> _Changes:
    return {row: choice and Choice(*choice) for row, choice in record["rows"]}


def _change(choices: Choices, changes: _Changes) -> None:
    for row, choice in changes.items():
        if choice is None:
            choices.pop(row, None)
        else:
            choices[row] = choices.get(row, Choice()).then(choice)


def _name(number: int) -> str:
    return f"{_FOLDER}/{number:08d}.json"
