"""What an `--out` folder holds. Two runs' files never mix, and no file goes that pairsieve did not write."""

import hashlib
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple

from pairsieve.errors import Conflict
from pairsieve.jobs.ledger import REPLACEMENT, Ledger, outputs
from pairsieve.jobs.loose_files import caption_tables, sample_files, verdict_columns
from pairsieve.jobs.signed_files import CARD, IGNORED, without_users_own
from pairsieve.jobs.verdict_batches import stored_batches
from pairsieve.recipe import Recipe
from pairsieve.sources import Source
from pairsieve.storage.folder import Folder

_NUMBERED = re.compile(r"(shards|embeddings)/([^/]+/)?\d{5,}\.(tar|parquet|npy)|data/[^/]+-\d{5,}-of-\d{5,}\.parquet")
_READERS = 16
_NOT_A_REPORT = (OSError, ValueError, KeyError, TypeError, Conflict)


class EarlierRun(NamedTuple):
    job: str
    collection: str | None


def finished_run(out: Folder) -> EarlierRun | None:
    try:
        report = out.read_json("report.json")
        return EarlierRun(report["job"], report["collection"])
    except _NOT_A_REPORT:
        return None


def check_room(out: Folder, recipe: Recipe | None, overwrite: bool) -> list[str]:
    """The names of an earlier run that must go before one with `recipe` writes to `out`."""
    # A run that was killed before it wrote its spec leaves an empty ledger/.
    names = [name for name in out.names() if not name.startswith(".") and (name != "ledger" or out.names(name))]
    if names and not overwrite:
        raise Conflict(f"{out.uri} is not empty. Choose another --out, or add --overwrite.")
    ignored = [IGNORED] * out.has(IGNORED)  # an earlier run without a card may have kept it
    ours = without_users_own(out, list(dict.fromkeys([*_ours(Ledger(out)), *ignored])))
    names += ignored
    in_the_way = sorted(set(names) & {"ledger", *(outputs(recipe) if recipe else [])} - set(ours))
    if foreign := in_the_way or _added(out, ours):
        raise Conflict(f"{out.locate(foreign[0])} was not written by pairsieve. Move it, or choose another --out.")
    keeps_card = CARD in names and CARD not in ours  # so the folder may be uploaded, and ledger/ must stay behind
    return [name for name in ours if not (keeps_card and name == IGNORED)]


def check_source_stays(out: Folder, doomed: list[str], source: Source) -> None:
    """An earlier run's shards or images can be the next run's input, also as the rows of a manifest."""
    places = tuple(f"{out.locate(name)}/" for name in [*doomed, REPLACEMENT])
    rows = (uri for table in source.tables() for uri in table["uri"].drop_null().to_pylist())
    uris = chain(source.files(), rows if "images" in doomed else ())
    if any(f"{uri}/".startswith(places) for uri in uris):
        raise Conflict(f"--overwrite would remove the source's files, which are in {out.uri}. Choose another --out.")


def _ours(ledger: Ledger) -> list[str]:
    """What an earlier run or download has written there, in an order in which it can be removed in part."""
    if ledger.exists:
        report, *others = outputs(ledger.spec.recipe)
        return [report, *others[::-1], ".scratch", "ledger"]
    try:
        return outputs(_recipe(ledger))[::-1]
    except _NOT_A_REPORT:
        return [] if ledger.out.names("ledger") else ["ledger"]


def _added(out: Folder, ours: list[str]) -> list[str]:
    """Files that someone has put among a run's shards or images."""
    files = [
        name for folder in ("shards", "embeddings", "images", "data") if folder in ours for name in out.walk(folder)
    ]
    written = _loose_files(out, set(files)) if "images" in ours and out.has("verdicts.parquet") else set()
    return [name for name in files if name not in written and not _NUMBERED.fullmatch(name) and "/." not in name]


def _loose_files(out: Folder, present: set[str]) -> set[str]:
    """A caption or a metadata.jsonl is ours only as we wrote it, since people edit them and make their own."""
    options = _recipe(Ledger(out)).export
    tables, ours = defaultdict[str, Any](hashlib.sha256), set[str]()
    with ThreadPoolExecutor(_READERS) as pool:
        read = map if out.is_local else pool.map
        for verdicts in stored_batches(out)(verdict_columns(options)):
            for name, lines in caption_tables(verdicts, options).items():
                tables[name].update(b"".join(lines))
            some = {name: text for name, text in sample_files(verdicts, options) if name in present}
            texts = [name for name, text in some.items() if text is not None]
            edited = {name for name, now in zip(texts, read(out.read, texts), strict=True) if now != some[name]}
            ours |= some.keys() - edited
    return ours | {name for name in tables.keys() & present if _digest(out, name) == tables[name].digest()}


def _digest(out: Folder, name: str) -> bytes:
    digest = hashlib.sha256()
    with out.open(name) as file:
        while block := file.read(1 << 22):
            digest.update(block)
    return digest.digest()


def _recipe(ledger: Ledger) -> Recipe:
    """A download has no ledger."""
    return ledger.spec.recipe if ledger.exists else Recipe.model_validate(ledger.out.read_json("report.json")["recipe"])
