"""What the name of a CLIP model says about its weights."""

import re

SIGLIP, SIGLIP2 = ("ViT-B-16-SigLIP", "webli"), ("ViT-B-16-SigLIP2", "webli")

# Repositories that hold the very weights of an open_clip name, and so share its threshold and heads.
_SAME_WEIGHTS = {
    "timm/ViT-B-16-SigLIP": SIGLIP,
    "timm/ViT-B-16-SigLIP2": SIGLIP2,
    "google/siglip2-base-patch16-224": SIGLIP2,
}
_MULTILINGUAL = re.compile(r"siglip2|i18n|multi|xlm|nllb|mt5|worldwide", re.IGNORECASE)
_PUBLISHERS = ("openai/", "laion/", "timm/", "google/", "apple/")


def open_clip_name(model: str, pretrained: str | None) -> tuple[str, str | None]:
    """The name and tag where they are known. Any other repository or folder has no tag."""
    if "/" not in model:
        return model, pretrained
    source = model.removeprefix("hf-hub:").removeprefix("local-dir:")
    return _SAME_WEIGHTS.get(source, (source, None))


def weights_name(model: str, pretrained: str | None) -> str:
    """One name for the several ways to ask for the same weights."""
    model, pretrained = open_clip_name(model, pretrained)
    return model if "/" in model else f"{model.removesuffix('-quickgelu')} ({pretrained})"


def reads_only_english(model: str) -> bool:
    """By the names that open_clip and the large publishers give. Of anyone else's model nothing is assumed."""
    is_published = "/" not in model or model.removeprefix("hf-hub:").startswith(_PUBLISHERS)
    return is_published and not _MULTILINGUAL.search(model)
