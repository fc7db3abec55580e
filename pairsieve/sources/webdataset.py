"""WebDataset's rule that a key ends at the first dot: 000.jpg, 000.seg.png and 000.txt are one sample.

A plain tar has dots in its names too, as in photo.v2.jpg, and no image of such a tar may vanish into another's sample.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, islice

from pairsieve.sources.files import File
from pairsieve.sources.listing import refuse
from pairsieve.sources.names import IMAGE_EXTENSIONS, AmbiguousColumns, refusal
from pairsieve.sources.samples import CAPTION_EXTENSIONS, MAX_MEMBERS, Sample, Samples

_SERIAL = re.compile(r"(.*/)?([a-f_-]*\d[\da-f_-]*|[^/]*\d)")  # a hash, a UUID, or a name that ends in a number


@dataclass(frozen=True)
class FirstDot:
    tar: str
    samples: Samples
    applies: bool  # the files of each key lie together
    usual: frozenset[str]  # the extensions, such as seg.png, that most keys have
    has_many_keys: bool

    @classmethod
    def learnt(cls, tar: str, samples: Samples, pieces: list[Sample]) -> "FirstDot":
        """`pieces` are samples by the last dot, in the tar's order."""
        runs = [_members(key, run) for key, run in groupby(pieces, _key)]
        counts = Counter(chain.from_iterable(runs))
        usual = frozenset(name for name, count in counts.items() if 2 * count > len(runs))
        return cls(tar, samples, len(set(map(_key, pieces))) == len(runs), usual, len(runs) > 1)

    def regroup(self, pieces: Iterable[Sample]) -> Iterator[Sample]:
        for key, run in groupby(pieces, _key):
            start = list(islice(run, MAX_MEMBERS + 1))
            may_join = self.applies and 1 < len(start) <= MAX_MEMBERS
            yield from self._join(key, start) if may_join else chain(start, run)  # noqa: B031

    def _join(self, key: str, run: list[Sample]) -> list[Sample]:
        parts = self._fields(key, run)
        members = _members(key, parts)
        has_image, repeats = bool(self.samples.images((key, members))), len(members) < sum(len(p[1]) for p in parts)
        if len(parts) < 2 or repeats or not (has_image or self.samples.is_described((key, members))):
            return run
        joined = key, self._settled(members, has_image)
        return [joined if piece is parts[0] else piece for piece in run if piece is parts[0] or piece not in parts]

    def _fields(self, key: str, run: list[Sample]) -> list[Sample]:
        """The pieces that are parts of the sample `key`."""
        kinds: dict[str, set[str]] = defaultdict(set)
        for name, members in run:
            kinds[name].update(suffix.rpartition(".")[2] for suffix in members)
        plain = kinds.pop(key, set())
        captions = {*CAPTION_EXTENSIONS, *(["json"] if plain.isdisjoint(CAPTION_EXTENSIONS) else [])}
        pairs = {name for name, found in kinds.items() if found & IMAGE_EXTENSIONS and found & captions}
        parts = [p for p in run if p[0] == key or (p[0] not in pairs and p[0][len(key) + 1 :][:1].isalpha())]
        if _SERIAL.fullmatch(key) and any(map(self.samples.is_described, parts)):
            return parts
        lone_image = plain and len(_having(_members(key, parts), IMAGE_EXTENSIONS)) == 1
        return [p for p in parts if p[0] == key or (lone_image and self.samples.images(p)) or self._recurs(key, p)]

    def _recurs(self, key: str, piece: Sample) -> bool:
        """As a word, which the v2 of a.v2.jpg and b.v2.jpg is not."""
        is_word = not re.search(r"\d", piece[0][len(key) :])
        return self.has_many_keys and is_word and self.usual.issuperset(_members(key, [piece]))

    def _settled(self, members: dict[str, File], has_image: bool) -> dict[str, File]:
        """With 000.input.jpg as the image if there is no 000.jpg."""
        images = [] if has_image else _having(members, IMAGE_EXTENSIONS)
        is_captioned = self.samples.columns.caption or not members.keys().isdisjoint(CAPTION_EXTENSIONS)
        captions = [] if is_captioned else _having(members, CAPTION_EXTENSIONS)
        for role, names in ("image", images), ("caption", captions):
            if len(names) > 1:
                cause = f"In {self.tar}, {' or '.join(members[name].name for name in names)} could be the {role}."
                error = refusal(cause, members, role, AmbiguousColumns)
                if self.usual.issuperset(names):
                    raise error
                return {"jpg": File(members[names[0]].name, 0, partial(refuse, "invalid_sample", str(error)))}
        return {name.rpartition(".")[2] if name in images else name: file for name, file in members.items()}


def without_side_images(tar: str, samples: Samples, files: list[File]) -> list[File]:
    """For a tar that is read as a folder, as one without captions is."""
    pieces, side = list(samples.group(files)), set[str]()
    for sample in FirstDot.learnt(tar, samples, pieces).regroup(pieces):
        main, members = samples.images(sample), sample[1]
        side.update(
            members[name].name for name in _having(members, IMAGE_EXTENSIONS) if name not in main and "." in name
        )
    return [file for file in files if file.name not in side]


def _key(sample: Sample) -> str:
    name = sample[0]
    dot = name.find(".", name.rfind("/") + 1)
    return name if dot < 0 else name[:dot]


def _members(key: str, pieces: Iterable[Sample]) -> dict[str, File]:
    """By all that follows the key."""
    return {f"{name}.{suffix}"[len(key) + 1 :]: file for name, files in pieces for suffix, file in files.items()}


def _having(members: Iterable[str], extensions: Iterable[str]) -> list[str]:
    return [name for name in members if name.rpartition(".")[2] in extensions]
