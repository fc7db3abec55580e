import pytest

from pairsieve_worker.text.sentences import whole_sentences


@pytest.mark.parametrize(
    ("answer", "caption"),
    [
        ("a dog on a beach", "A dog on a beach."),
        (" A dog runs.\n\nIt is wet! ", "A dog runs. It is wet!"),
        ("In this image we can see a bear.", "A bear."),
        ("In the picture, there is a bear. We can see grass.", "There is a bear. Grass."),
        ("The image shows a red bus.", "A red bus."),
        ("This is a photo of two cats.", "Two cats."),
        ("The bear in this image is brown.", "The bear is brown."),
        ('Sure! Here is a caption for the image:\n\n**"Boats at dawn."**', "Boats at dawn."),
        ("Caption: Boats at dawn", "Boats at dawn."),
        ("A meme with the caption: good morning.", "A meme with the caption: good morning."),
        ('A sign that says "Stop."', 'A sign that says "Stop."'),
        ("The picture frame hangs on a wall.", "The picture frame hangs on a wall."),
        ("一只狗在海滩上。", "一只狗在海滩上。"),
        ("A advertisement for shoes.", "An advertisement for shoes."),
        ("A one-way street.", "A one-way street."),
        ("A", ""),
        ("...", ""),
        ("", ""),
    ],
)
def test_a_finished_answer_is_tidied(answer, caption):
    assert whole_sentences(answer, cut=False) == caption


@pytest.mark.parametrize(
    ("answer", "caption"),
    [
        ("A hand points. It is small. The background is white, with no", "A hand points. It is small."),
        ("A dog runs on a beach.", "A dog runs on a beach."),
        ("A crowd gathers, waving flags outside St. Paul", "A crowd gathers."),
        ("A man rides a skateboard, while another man in a", "A man rides a skateboard."),
        ("A woman sits on a bench in a red, white, and", "A woman sits on a bench."),
        ("A long table stands in a hall covered with", "A long table stands."),
        ('A man stands near a sign that says "Stop. Wait in', "A man stands."),
        ("一只狗在海滩上奔跑，后面是", "一只狗在海滩上奔跑。"),
        ("A black cat is on the", ""),
        ("A large, brown", ""),
        ("In this image we can see", ""),
    ],
)
def test_a_cut_answer_ends_cleanly(answer, caption):
    assert whole_sentences(answer, cut=True) == caption


@pytest.mark.parametrize(
    "answer",
    [
        "Alt text: A dog runs.",
        "alt - text : a dog runs",
        "**Alt-Text:** A dog runs.",
        'Alt text for this image: "A dog runs."',
        'A descriptive alt text for this image could be "A dog runs".',
        'alt="A dog runs"',
        "[Alt text: A dog runs]",
        "### Image description\nA dog runs.",
        "Alt text - A dog runs.",
        '"Caption: A dog runs."',
        "Certainly! Here's a concise alt text for the image:\n\n> A dog runs.\n\nLet me know if you want more!",
        '"A dog runs." Would you like a longer one?',
        "Assistant: Answer: A dog runs.",
        "<think>The user wants a caption. It is a cat.</think>\n\nA dog runs.",
        "A<think>\nA cat?\n</think>Alt text: A dog runs.",
        "It could be a cat.</think><answer>A dog runs.</answer>",
        "[THINK]A cat?[/THINK]A dog runs.",
        "<|channel|>analysis<|message|>A cat?<|end|><|channel|>final<|message|>A dog runs.",
        "A dog runs. <think>Or is it a cat?</think>",
        "A dog runs. <think>Or is it",
        "A dog runs. I can't tell its breed.",
    ],
)
def test_labels_and_reasoning_are_left_out(answer):
    assert whole_sentences(answer, cut=False) == "A dog runs."


@pytest.mark.parametrize("cut", [False, True])
@pytest.mark.parametrize(
    "answer",
    [
        "<think>A dog is in the picture. It runs on a beach.",
        "<think>A dog is in the picture.</think>",
        "Okay, the user wants a caption. A dog is in the picture.",
        "Alt text:",
        "I'm sorry, but I can't help with that. Try another picture.",
        "I’m unable to view images.",
        "i can ' t describe this",
        "Sorry, this request is not allowed.",
        "As an AI language model, I cannot see pictures.",
        "Unable to describe the image.",
        "There is no image provided.",
        "This image cannot be described.",
        "This content violates our usage policies.",
        "It seems you forgot to attach the picture.",
        "Unanswerable.",
        "抱歉，我无法描述这张图片。",
    ],
)
def test_a_refusal_or_unfinished_reasoning_is_no_caption(answer, cut):
    assert whole_sentences(answer, cut) == ""


@pytest.mark.parametrize(
    "caption",
    [
        'A card that says "Sorry. I am late."',
        "A soldier of World War I rests.",
        "Altar candles burn in a church.",
        "A description of a plant hangs beside it.",
        "The user interface of a music player.",
        "A man thinking about a chess move.",
        "An AI robot paints a picture.",
    ],
)
def test_a_caption_that_only_looks_like_chatter_stays(caption):
    assert whole_sentences(caption, cut=False) == caption
