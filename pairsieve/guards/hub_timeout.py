"""Keeps a Hugging Face hub that accepts a request and never answers from hanging a job."""

from functools import cache
from typing import Any


@cache
def limit_hub_silence() -> None:
    """huggingface_hub asks for listings with `timeout=None`, which only a hook on its client can overrule."""
    import huggingface_hub
    from huggingface_hub import constants

    def limit(request: Any) -> None:
        limits = request.extensions["timeout"].items()
        request.extensions["timeout"] = {name: limit or constants.HF_HUB_DOWNLOAD_TIMEOUT for name, limit in limits}

    usual = huggingface_hub.get_session()
    hooks = usual.event_hooks | {"request": [*usual.event_hooks["request"], limit]}
    huggingface_hub.set_client_factory(lambda: type(usual)(event_hooks=hooks, follow_redirects=True, timeout=None))
