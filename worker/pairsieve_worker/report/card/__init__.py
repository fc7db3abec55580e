"""README.md, the dataset card, and the .gitignore that lets only the card and the kept pairs be uploaded."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pairsieve.jobs.layout import data_files, top_folder
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.redis.identity import VERSION
from pairsieve.jobs.signed_files import CARD, IGNORED, write_signed
from pairsieve.jobs.uids import UIDS
from pairsieve.jobs.verdict_batches import stored_columns
from pairsieve.recipe.output import ExportOptions
from pairsieve.schema.report import Report
from pairsieve_worker.report.card.licences import licences
from pairsieve_worker.report.card.limits import limits
from pairsieve_worker.report.card.public import public_name, public_recipe, public_source
from pairsieve_worker.report.markdown import as_text

# Without a config, `datasets` takes whatever files it finds, the ledger's among them. With this one it finds none.
_NO_DATA = {"train": "data/*"}


def write_card(ledger: Ledger, report: Report) -> None:
    import yaml  # a job without a card does not wait for it

    spec, out = ledger.spec, ledger.out
    write_signed(out, IGNORED, _ignoring_the_rest(spec.recipe.export))
    splits, seen = report.splits.pairs if report.splits else {"train": report.kept}, licences(out, spec.recipe.export)
    files = data_files(spec.recipe.export, filter(splits.get, splits)) if report.kept else {}
    body = _template().render(
        report=report,
        version=VERSION,
        source=public_source(report.source),
        spec=spec,
        splits={split: splits[split] for split in files},
        licences=seen,
        models=[(public_name(model.name), model.revision) for model in report.models],
        limits=list(limits(spec, report, stored_columns(out))),
    )
    header = yaml.safe_dump(_metadata(files, bool(seen)), sort_keys=False)
    # No line of the recipe starts with the user's text, so none can end the block.
    recipe = "".join(f"{line}\n" for line in public_recipe(report.recipe))
    write_signed(out, CARD, f"---\n{header}---\n\n{body}\n\n```\n{recipe}```\n\n")


def _ignoring_the_rest(options: ExportOptions) -> str:
    """A list of what may go, so that a file that someone adds to the folder stays at home too."""
    public = [IGNORED, ".gitattributes", CARD, "LICENSE", top_folder(options.format)]
    public += [UIDS] * options.uids + ["embeddings"] * (options.embeddings and options.format != "webdataset")
    heading = "# The ledger, the verdicts and the report hold dropped pairs and the originals. Only these are public:\n"
    return "".join([heading, "/*\n", *(f"!/{name}\n" for name in public if name)])


def _metadata(files: Mapping[str, object], has_licences: bool) -> dict[str, Any]:
    """Which licence a set of licensed images has is for its publisher to say."""
    paths = [{"split": split, "path": pattern} for split, pattern in (files or _NO_DATA).items()]
    return {
        **({} if has_licences else {"license": "unknown"}),
        "task_categories": ["text-to-image", "image-to-text"],
        "tags": ["pairsieve"],
        **({} if files else {"viewer": False}),
        "configs": [{"config_name": "default", "data_files": paths}],
    }


def _template() -> Any:
    loader = PackageLoader("pairsieve_worker.report")
    environment = Environment(loader=loader, finalize=as_text, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["number"] = "{:,}".format
    return environment.get_template("card.md")
