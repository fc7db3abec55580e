"""What a chat model says around a caption: its reasoning, a label, a greeting, an offer of more, or a refusal."""

import re

_THOUGHT = r"(?:think|thinking|thought|reasoning|analysis)"
# <think> is Qwen's and DeepSeek's, [THINK] Mistral's, ◁think▷ Kimi's, and the channels are OpenAI's.
THOUGHT_START = re.compile(rf"[<\[◁]\s*{_THOUGHT}\s*[>\]▷]|<\|channel\|>analysis", re.I)
THOUGHT_END = re.compile(rf"[<\[◁]\s*/\s*{_THOUGHT}\s*[>\]▷]|<\|channel\|>final", re.I)
_MARKUP = re.compile(r"</?(?:answer|caption|output|p|b)>|<\|[\w ]+\|>|```\w*|[*`]|^\s*(?:#+|[-•>]|\d\.) ", re.I | re.M)

_KIND = r"(?:alt(?:ernative)?(?: ?- ?| )?(?:text|tag)|alt|caption|description|answer|response|output|summary|assistant)"
_ADJECTIVE = (
    r"(?:an?|the|my|one|image|photo|picture|suggested|possible|final|short|brief|concise|descriptive|detailed|sentence)"
)
_NAMED = rf"(?:{_ADJECTIVE}[ -]+)*{_KIND}\b"
_PREAMBLES = (
    r"(?:sure|certainly|of course|absolutely|okay|ok|alright)(?: thing)?[!,.:]+",
    r"here(?: is| are|['’]s) [^:.]*:",
    rf"here(?: is|['’]s) {_NAMED}[^:.]*\.",
    rf"{_NAMED}(?: \d| \([^)]*\)| (?:for|of) (?:this|the|your) \w+)?(?: (?:is|(?:c|w)ould be|might be))? ?[:：=]",
    rf"{_NAMED} (?:for|of) (?:this|the|your) (?:image|picture|photo) (?:is|(?:c|w)ould be|might be)\b",
    rf"{_NAMED}(?: [-–—] |[ \t]*\n)",
    rf"\[{_NAMED}:?\]?:?",
    r"(?:image|photo|picture) ?:",
)
_PREAMBLE = re.compile(rf"^(?:[\s\"“]*(?:{'|'.join(_PREAMBLES)}))+", re.I)

_CANNOT = r"(?:can ?not|can ?['’] ?t|could ?n['’o]t|won['’]t|will not|do not|don ?['’] ?t|(?:unable|not able) to)"
_IMAGE = r"(?:image|picture|photo|attachment|content|request)"
_TALK = (
    r"^(?:I|sorry|apologies|my apologies|unfortunately|please|let me|let['’]s|hmm|feel free|note:|unanswerable)\b",
    r"^(?:(?:would|do|can|could|if) you|hope th\w+|we need|we(?: are|['’]re) sorry|the user (?:is|has|wants|asks))\b",
    rf"^(?:we(?: are|['’]re)? )?{_CANNOT} (?:\w+ )?(?:describe|provide|help|assist|identify|process|see|view|generate)",
    rf"\bI(?: am| ?['’] ?m)? {_CANNOT} (?:\w+ )?(?:describe|provide|help|assist|identify|tell|see|view|comply|do)\b",
    r"\b(?:as|am|['’]m) an? (?:AI\b|(?:[\w-]+ )?language model)|^an AI (?:language model|assistant|model) can",
    rf"^(?:there(?: is|['’]s| was) )?no {_IMAGE}(?: \w+)*? (?:provided|attached|available|uploaded|given|to describe)",
    rf"^(?:there(?: is|['’]s) no {_IMAGE}|no (?:caption|description|alt text)\b.*|n/a)\W*$",
    rf"^(?:this|the|your) {_IMAGE} (?:\w+ )?(?:{_CANNOT}|violates|goes against|is (?:blocked|not allowed))",
    r"^it(?: is|['’]s| seems| looks like| appears)(?: that)? (?:not possible|impossible|you|there(?: is|['’]s) no)\b",
    r"^(?:(?:je suis )?désolé|je ne peux|lo siento|no puedo|es tut mir leid|ich kann|mi dispiace|desculpe|извините)",
    r"^(?:很?抱歉|对不起|我无法|申し訳|すみません|죄송)",
)
_IS_TALK = re.compile("|".join(_TALK), re.I)


def without_preamble(answer: str) -> str:
    """What follows the reasoning, the greeting and the label. Reasoning that never ends leaves nothing."""
    # A chat template may have opened the reasoning, so that the answer holds only its end.
    said = THOUGHT_START.split(THOUGHT_END.split(answer)[-1])[0]
    if not said.strip():  # the reasoning came last
        said = THOUGHT_START.split(answer)[0] if THOUGHT_START.search(answer) else ""
    return _PREAMBLE.sub("", _MARKUP.sub("", said))


def is_talk(sentence: str) -> bool:
    """Whether the model speaks of itself or of the request, as a refusal does, and not of the picture."""
    return bool(_IS_TALK.search(sentence))
