"""The default models' architectures with random weights, made with no network. They cost what the real ones do.

Their tokenizers are trained on the photos' captions.
"""

import json
import shutil
from pathlib import Path

from pairsieve.recipe import Recipe

_RECIPE = Recipe()
# From the configuration of SmolVLM-500M-Instruct.
_VISION = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}
_VISION |= {"image_size": 512, "patch_size": 16}
_TEXT = {"hidden_size": 960, "num_hidden_layers": 32, "num_attention_heads": 15, "num_key_value_heads": 5}
_TEXT |= {"model_type": "llama", "intermediate_size": 2560, "vocab_size": 49280, "max_position_embeddings": 8192}
_CHAT = (
    "<s>{% for message in messages %}{{ message.role | capitalize }}:{% for part in message.content %}"
    "{{ '<image>' if part.type == 'image' else ' ' + part.text }}{% endfor %}<end_of_utterance>\n{% endfor %}"
    "{{ 'Assistant:' if add_generation_prompt }}"
)


def random_clip(photos: Path, folder: Path) -> Path:
    return _once(_write_clip, photos, folder)


def random_captioner(photos: Path, folder: Path) -> Path:
    """It has no end-of-text token, so every answer runs to the limit."""
    return _once(_write_captioner, photos, folder)


def _once(write, photos, folder):
    if not folder.exists():
        part = folder.with_suffix(".part")
        shutil.rmtree(part, ignore_errors=True)
        part.mkdir(parents=True)
        write(photos, part)
        part.rename(folder)
    return folder


def _write_clip(photos, folder):
    import open_clip
    import torch
    from safetensors.torch import save_model

    name, tag = _RECIPE.clip.model, _RECIPE.clip.pretrained
    published = open_clip.get_pretrained_cfg(name, tag)
    preprocessing = {key: published[key] for key in ("mean", "std", "interpolation", "resize_mode")}
    config = {"model_cfg": open_clip.get_model_config(name), "preprocess_cfg": preprocessing}
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    _tokenizer(photos).save_pretrained(folder)
    torch.manual_seed(0)
    model = open_clip.create_model(f"local-dir:{folder}", load_weights=False)
    save_model(model.half(), folder / "open_clip_model.safetensors")


def _write_captioner(photos, folder):
    import torch
    import transformers

    tokenizer = _tokenizer(photos, "<global-img>")
    images = transformers.Idefics3ImageProcessor(max_image_size={"longest_edge": _VISION["image_size"]})
    processor = transformers.Idefics3Processor(images, tokenizer, image_seq_len=64, chat_template=_CHAT)
    processor.save_pretrained(folder)
    padding = {"pad_token_id": tokenizer.pad_token_id}
    config = transformers.Idefics3Config(
        vision_config=_VISION,
        text_config=_TEXT | padding,
        scale_factor=4,
        image_token_id=processor.image_token_id,
        **padding,
    )
    model = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    model.generation_config = transformers.GenerationConfig(**padding)
    model.save_pretrained(folder)


def _tokenizer(photos, *special):
    """The prompt's words are one token each, as they are to the real model."""
    from tokenizers import ByteLevelBPETokenizer, Tokenizer
    from transformers import PreTrainedTokenizerFast

    rows = map(json.loads, (photos / "captions.jsonl").read_text().splitlines())
    texts = [caption for row in rows for caption in row["captions"]] + [f"User: {_RECIPE.recaption.prompt}\nAssistant:"]
    named, trained = {"pad_token": "<pad>", "eos_token": "</s>", "bos_token": "<s>"}, ByteLevelBPETokenizer()
    trained.train_from_iterator(texts, min_frequency=1, show_progress=False, special_tokens=[*named.values(), *special])
    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(trained.to_str()), **named)
