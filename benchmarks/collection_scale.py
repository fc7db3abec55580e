"""What adding pairs to a large collection reads, and how many of the copies that exact search finds it finds.

python -m benchmarks.collection_scale PHOTOS --rows 3000000

The collection takes 9.5 GB for a million rows, besides the ledger of `stored_pairs`. Bytes are counted by Linux, for
this process and its subprocesses.
"""

import resource
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa

from benchmarks.stored_pairs import CHUNK, COPY_EVERY, original_of, stored_pairs
from benchmarks.workload import parser
from pairsieve.jobs.collections import Collection, Member
from pairsieve.jobs.segments import divided, spans
from pairsieve.recipe import Recipe
from pairsieve.settings import Settings
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.context import dedup_context
from pairsieve_worker.dedup.holdings import find_held
from pairsieve_worker.dedup.in_collection import find_in_collection
from pairsieve_worker.dedup.index.writing import RECORD, store_segment
from pairsieve_worker.steps.resources import Resources

ADDED = 10_000
SEARCHED_EXACTLY = 999  # `neighbours` compares so few with every target


def spent():
    """Bytes read and seconds of CPU."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return np.sum([(one.io_counters().read_chars, sum(one.cpu_times()[:2])) for one in processes], 0)


@contextmanager
def measured(name, size=None):
    before, started = spent(), time.perf_counter()
    yield
    read, processor = spent() - before
    share = f" ({read / size:.1%} of the collection)" if size else ""
    seconds = time.perf_counter() - started
    print(f"{name}: read {read / 1e6:,.0f} MB{share}, {processor:.1f} s of CPU, {seconds:.1f} s", flush=True)


def fill(collection, reader, pairs, context):
    """With the first rows of `reader`, each under its number as its key."""
    name = "members/stored/all"
    member = Member(job="stored", lineage="stored", file=name, pairs=pairs, relies_on=[], segments=divided(name, pairs))

    def write(span):
        keys = pa.table({"key": pa.array(span[1]).cast(pa.string())})
        context.processes.call(store_segment, collection.folder, span[0], reader, span[1], keys)

    context.processes.spread(write, spans(member.layout()))
    collection.join(member, context.recipe, 0)
    return member


def compare(collection, stored, pairs, context):
    with measured("writing the collection"):
        held = [(collection, fill(collection, stored, pairs, context))]
    sizes = collection.folder.sizes()
    size, indexes = sum(sizes.values()), sum(size for name, size in sizes.items() if ".index" in name)
    print(f"{pairs:,} pairs: {size / 1e6:,.0f} MB, of which indexes take {indexes / pairs:.0f} bytes a pair")
    added, rows = RowReader.of(stored.read(pairs + np.arange(ADDED), RECORD)), np.arange(ADDED)
    planted = np.array([row for row in rows[COPY_EVERY - 1 :: COPY_EVERY] if original_of(pairs + row) < pairs])

    def find(some):
        return find_held(added, some, pa.nulls(len(some)), held, context)

    find(planted[:8])  # imports are read too
    with measured("one pair", size):
        find(rows[:1])
    with measured(f"{ADDED:,} pairs", size):
        found = find(rows)
    peak, others = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, psutil.Process().children(True)
    print(f"  peak memory {peak:.2f} GB, and {max(map(_peak, others)):.2f} GB in a subprocess")
    by_index = np.isin(planted, list(found))
    print(f"  found {by_index.sum()} of {len(planted)} planted copies, and {len(found) - by_index.sum()} other rows")

    asked, whole = planted[:SEARCHED_EXACTLY], collection.reader([held[0][1]])
    with measured(f"exact search for {len(asked)} planted copies", size):
        exact = asked[find_in_collection(added, asked, None, whole, context.recipe.dedup, dedup_context(context)) >= 0]
    print(f"  of the {len(exact)} that it finds, the index found {np.isin(exact, list(found)).mean():.2%}")


def _peak(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 2**20


def main():
    options = parser(__doc__)
    options.add_argument("--rows", type=int, default=300_000, help=f"a multiple of {CHUNK}")
    options.add_argument("--method", choices=["pixels", "semantic"], default="pixels")
    options.add_argument("--no-embeddings", action="store_true", help="propose by outlines alone")
    options.add_argument("--keep", action="store_true", help="keep the collection for another run")
    options = options.parse_args()
    ledger, chunks = stored_pairs(options, options.rows + ADDED), (options.rows + ADDED) // CHUNK
    stored = RowReader([(ledger.files, ledger.measured(chunk), CHUNK) for chunk in range(chunks)])
    recipe = Recipe.model_validate({"dedup": {"method": options.method, "use_embeddings": not options.no_embeddings}})
    collection, settings = Collection(Folder.at(options.work), f"stored-{options.rows}"), Settings()
    try:
        compare(collection, stored, options.rows, Resources(settings).context(recipe, settings.limits))
    finally:
        if not options.keep:
            collection.folder.remove()


if __name__ == "__main__":
    main()
