"""composition.csv and captions.md."""

from itertools import chain, islice

import pyarrow as pa

from pairsieve.jobs.verdict_batches import stored_batches
from pairsieve.schema.report import Report
from pairsieve.storage.folder import Folder
from pairsieve_worker.export import write_csv
from pairsieve_worker.report.markdown import as_text

_CAPTIONS_SHOWN = 100


def write_tables(out: Folder, report: Report) -> None:
    if report.composition:
        before, after = report.composition.before, report.composition.after
        columns = [["raw", "clean"], *([before[label], after[label]] for label in before), [report.input, report.kept]]
        write_csv(out, "composition.csv", pa.table(columns, names=["stage", *before, "total"]))
    if report.recipe["recaption"]["enabled"]:
        batches = stored_batches(out)(["kept", "caption", "synthetic_caption"])
        kept = (batch.filter(batch["kept"]).drop_null()[:_CAPTIONS_SHOWN].to_pylist() for batch in batches)
        lines = [
            f"| {as_text(pair['caption'])} | {as_text(pair['synthetic_caption'])} |\n"
            for pair in islice(chain.from_iterable(kept), _CAPTIONS_SHOWN)
        ]
        if lines:
            out.write("captions.md", "".join(["| original | synthetic |\n| --- | --- |\n", *lines]).encode())
