"""Finds a model's files: a local folder as it is, a hub name through the Hugging Face cache."""

from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download

from pairsieve.errors import Unavailable
from pairsieve.guards.hub_timeout import limit_hub_silence
from pairsieve.recipe.models import REVISIONS
from pairsieve_worker.models.versions import MODEL_FILES


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path
    revision: str | None


def find_model(name: str) -> ModelFiles:
    """`name` is a folder, `owner/model` or `owner/model@revision`. The default models are pinned."""
    if Path(name).is_dir():
        return ModelFiles(name, Path(name), None)
    repo, _, revision = name.partition("@")
    limit_hub_silence()
    try:
        folder = Path(snapshot_download(repo, revision=revision or REVISIONS.get(repo), allow_patterns=MODEL_FILES))
    except Exception as error:  # which HTTP library raises it depends on the version of huggingface_hub
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise Unavailable(f"The model '{name}' is not a folder and could not be downloaded: {cause}") from error
    return ModelFiles(name, folder, folder.name)
