"""What is known about particular models. A threshold or a head belongs to one model and never judges another."""

from dataclasses import dataclass

from pairsieve.weights import SIGLIP, SIGLIP2


@dataclass(frozen=True)
class KnownClip:
    """The cosines that mean something for one open_clip model."""

    min_score: float
    weak_score: float
    multilingual_min_score: float | None = None  # in place of `min_score` where other languages are allowed


# 0.28 is LAION-5B's cut for English pairs. The hub's configuration sets QuickGELU under either name.
_OPENAI_B32 = KnownClip(min_score=0.28, weak_score=0.29)

CLIP_MODELS = {
    # Set on pairs as their publishers made them (docs/accuracy.md). One in twenty true captions that pass is weak.
    SIGLIP: KnownClip(min_score=0.02, weak_score=0.045),
    SIGLIP2: KnownClip(min_score=0.055, weak_score=0.09, multilingual_min_score=0.05),
    ("ViT-B-32", "openai"): _OPENAI_B32,
    ("ViT-B-32-quickgelu", "openai"): _OPENAI_B32,
}

REVISIONS = {
    "timm/ViT-B-16-SigLIP": "41f575766f40e752fdd1383e9565b7f02388c1c4",
    "timm/ViT-B-16-SigLIP2": "eee10eff6dd8cabae2d7f379d4e8cfcd352030aa",
    "HuggingFaceTB/SmolVLM-256M-Instruct": "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    "HuggingFaceTB/SmolVLM-500M-Instruct": "753c1752602b5e739af7a7fa6947a635051897a3",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
