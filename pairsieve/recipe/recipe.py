"""The sections of a recipe, in funnel order."""

from pairsieve.recipe.aesthetic import AestheticOptions
from pairsieve.recipe.dedup import DedupOptions
from pairsieve.recipe.image import ClipOptions, LoadOptions, SizeOptions
from pairsieve.recipe.options import StageOptions, Strict
from pairsieve.recipe.output import ExportOptions, ReportOptions
from pairsieve.recipe.recaption import RecaptionOptions
from pairsieve.recipe.safety import SafetyOptions
from pairsieve.recipe.text import CaptionOptions, LanguageOptions, MetadataOptions, ReadOptions


class Recipe(Strict):
    """Give only what differs from the preset."""

    preset: str = "default"
    """The named recipe to start from."""
    read: ReadOptions = ReadOptions()
    caption: CaptionOptions = CaptionOptions()
    language: LanguageOptions = LanguageOptions()
    metadata: MetadataOptions = MetadataOptions()
    load: LoadOptions = LoadOptions()
    size: SizeOptions = SizeOptions()
    aesthetic: AestheticOptions = AestheticOptions()
    clip: ClipOptions = ClipOptions()
    safety: SafetyOptions = SafetyOptions()
    dedup: DedupOptions = DedupOptions()
    recaption: RecaptionOptions = RecaptionOptions()
    export: ExportOptions = ExportOptions()
    report: ReportOptions = ReportOptions()

    @property
    def stages(self) -> list[str]:
        """The stages that are on."""
        return [name for name in STAGE_NAMES if getattr(self, name).enabled]

    @property
    def allows_foreign_captions(self) -> bool:
        return self.language.enabled and set(self.language.allow) != {"en"}

    @property
    def scores_embeddings(self) -> bool:
        """Whether a stage judges by the image embedding, so that it costs the others nothing."""
        return self.clip.enabled or (self.aesthetic.enabled and self.aesthetic.score == "head")


STAGE_NAMES = [name for name, field in Recipe.model_fields.items() if isinstance(field.default, StageOptions)]
