import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from pairsieve.recipe.function_digest import function_digest, running

PROGRAM = """
import re, threading, functools
import numpy as np
WORDS, PATTERN, WEIGHTS, LOCK = {"logo", "icon", "banner"}, re.compile("a+"), np.ones(3), threading.Lock()
class Base:
    UNIT = "cm"
    def unit(self): return len(self.UNIT) + 1
class Scorer(Base):
    def __init__(self): self.scale = 2
    def of(self, text): return self.scale * len(text)
SCORER = Scorer()
@functools.cache
def helper(text): return text in WORDS or bool(PATTERN.search(text))
def score(batch, bias=0):
    with LOCK:
        return [helper(text) + WEIGHTS.sum() + SCORER.of(text) + bias for text in batch if text not in {"x", "y"}]
"""


def digest_of(program, file="<cell 1>"):
    names = {"__name__": "__main__"}
    exec(compile(program, file, "exec"), names)
    return function_digest(names["score"])


def test_it_is_the_same_in_another_cell_or_process():
    assert digest_of("# A comment.\n\n" + PROGRAM, "<cell 9>") == digest_of(PROGRAM)
    code = f"{PROGRAM}\nfrom pairsieve.recipe.function_digest import function_digest\nprint(function_digest(score))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == digest_of(PROGRAM)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ bias", "- bias"),
        ("bias=0", "bias=1"),
        ('"icon"', '"badge"'),
        ('"a+"', '"b+"'),
        ("np.ones", "np.zeros"),
        (" or bool", " and bool"),
        ("scale = 2", "scale = 3"),
        ("scale * len", "scale / len"),
        ('"y"', '"z"'),
        ('"cm"', '"mm"'),
        ("UNIT) + 1", "UNIT) + 2"),
    ],
)
def test_it_changes_with_anything_that_the_function_uses(old, new):
    assert old in PROGRAM
    assert digest_of(PROGRAM.replace(old, new)) != digest_of(PROGRAM)


@pytest.mark.parametrize(
    "program",
    [
        "import pairsieve_mine.text\ndef score(batch): return pairsieve_mine.text.length(batch)",
        "def score(batch):\n    from pairsieve_mine.text import length\n    return length(batch)",
        "def score(batch):\n    from pairsieve_mine import text\n    return text.length(batch)",
        "def score(batch):\n    import pairsieve_mine.text, wave\n    return pairsieve_mine.text.length(batch)",
    ],
)
def test_the_users_own_modules_count(tmp_path, program):
    code = f"{program}\nfrom pairsieve.recipe.function_digest import function_digest\nprint(function_digest(score))"
    (tmp_path / "pairsieve_mine").mkdir()

    def digest(helper):
        (tmp_path / "pairsieve_mine/text.py").write_text(f"def length(text): return {helper}")
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path)

    assert digest("len(text)") == digest("len(text)  # a comment") != digest("2 * len(text)")


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_closures_partials_objects_and_weights_count():
    import torch

    def closure(value):
        return lambda batch: value

    class Callable:
        def __init__(self, value):
            self.value = value

        def __call__(self, batch):
            return self.value

    def network(seed):
        torch.manual_seed(seed)
        return closure(torch.nn.Linear(2, 1))

    def traced(seed):
        return closure(torch.jit.trace(network(seed)(None), torch.ones(2)))

    for make in (traced, closure, lambda n: partial(np.add, n), Callable, lambda n: Callable(n).__call__, network):
        assert function_digest(make(1)) == function_digest(make(1)) != function_digest(make(2))


def test_what_a_function_changes_by_running_does_not_count():
    calls, blocked = [], ["logo"]

    def score(batch):
        calls.append(batch)
        return [text in blocked for text in batch]

    first = function_digest(score)
    with running(score):
        score(["cat"])
    assert function_digest(score) == first
    blocked.append("icon")
    assert function_digest(score) != first
    blocked.pop()
    calls.append("by hand")
    assert function_digest(score) != first
