"""How transformers' models are loaded: no code that comes with a model is ever run."""

from collections.abc import Iterator
from contextlib import contextmanager

from pairsieve.errors import InvalidInput
from pairsieve_worker.models.hub import ModelFiles

SAFELY = {"use_safetensors": True, "trust_remote_code": False}


@contextmanager
def loading(files: ModelFiles, kind: str, field: str) -> Iterator[None]:
    """Reports files that transformers cannot use as a fault of the option that named them."""
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InvalidInput(
            f"Set {field} to {kind} that has safetensors weights and needs no code of its own. "
            f"'{files.name}' could not be loaded as one: {cause}",
            field,
        ) from error
