"""Loose images in a folder or an archive, with captions beside them or in a metadata file."""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import pyarrow as pa

from pairsieve.errors import BadRow, InvalidInput
from pairsieve.guards.access import WEB, Access
from pairsieve.guards.limits import Limits
from pairsieve.schema.rows import Columns
from pairsieve.sources.arrow import saved_tables
from pairsieve.sources.files import File, NoRows, extension, reporting_damage
from pairsieve.sources.layout import ImageNames, join_parallel, stray_texts, unused_captions
from pairsieve.sources.manifest import EXTENSIONS, Manifest
from pairsieve.sources.names import AmbiguousColumns
from pairsieve.sources.picker import Picker
from pairsieve.sources.references import reference
from pairsieve.sources.samples import Pair, Sample, Samples, to_tables
from pairsieve.sources.tables import FIRST_ROWS, MAX_BYTES, Preview, Row, taken

_HEAD_SAMPLES = 16
_MAX_TEXT_TABLES = 16  # more stray .txt or .json files than this describe one image each
_CAPTIONS = re.compile(r"(^|/)captions[._-][^/]+$", re.IGNORECASE)
_METADATA = re.compile(r"(^|/)metadata\.[^/]+$", re.IGNORECASE)


@dataclass(frozen=True)
class LooseFiles:
    name: str
    files: list[File]
    root: str  # how every file's name starts; empty inside an archive
    columns: Columns
    access: Access
    limits: Limits

    def head(self) -> Preview:
        count = sum(len(self._samples.images(sample)) for sample in self._grouped)
        described = [sample for sample in self._grouped if self._samples.is_described(sample)]
        if count:
            self._refuse_missed_captions(described)
        if self._manifests:
            head = self._manifests[0].head()
            has_captions = head.has_captions or bool(described)
            return replace(head, has_captions=has_captions, estimate=count or head.estimate)
        first = sorted(described, key=lambda sample: not self._samples.images(sample))[:_HEAD_SAMPLES]
        head = self._samples.head(self.name, first or self._grouped[:_HEAD_SAMPLES], count or len(described))
        if not (count or head.has_captions):
            raise NoRows(self.name, "images, captions or manifest")
        return replace(head, has_images=count > 0)

    def fewest_rows(self) -> int:
        return len(self._images)

    def tables(self, picker: Picker | None = None) -> Iterator[pa.Table]:
        if picker:
            picker.expect(self.fewest_rows())
        if not self._manifests:
            yield from to_tables(self._pairs(picker))
            return
        unlisted = dict(self._images)
        # Where the images must be carried as bytes, few rows fill a table.
        largest = max((file.size for file in self.files if file.uri is None and file.name in unlisted), default=0)
        for manifest in self._manifests:
            names = ImageNames(self._images, manifest.file.name)
            if picker:  # a row that is passed over lists its image too
                deque(replace(manifest, locate=partial(_strike_off, names, unlisted)).tables(), maxlen=0)
            locate = partial(self._locate, names, manifest.file.name, unlisted)
            yield from replace(manifest, locate=locate).tables(picker, MAX_BYTES // largest + 1 if largest else None)
        places = list(unlisted.values())
        places = taken(places, picker.pick(len(places))) if picker else places
        yield from to_tables(self._samples.pair(*place) for place in places)

    def _refuse_missed_captions(self, described: list[Sample]) -> None:
        """Images that pass for uncaptioned would get a model's captions in place of people's."""
        read = {manifest.file.name for manifest in self._manifests}
        unused = [file for file in stray_texts(self._grouped, self._samples) if file.name not in read]
        tables = [manifest for manifest in self._manifests if manifest.head().has_captions]
        if any(map(self._reaches_images, tables)):
            unused = [file for file in unused if _CAPTIONS.search(file.name)]
        else:
            unused += [manifest.file for manifest in tables]
        rows = (row for s in described if self._samples.images(s) for (row, _), _ in self._samples.pairs(s))
        if unused and not any(row.raw_caption or row.problem_stage == "read" for row in rows):
            raise unused_captions(self.name, unused)

    def _reaches_images(self, manifest: Manifest) -> bool:
        """Whether any row names an image of this folder, or brings its own as a URL or as bytes."""
        names = ImageNames(self._images, manifest.file.name)

        def locate(value: Any) -> Row:
            row = reference(value, manifest.file.name, Access(paths=[]), self.limits.image_bytes)
            return row if row.uri or row.data or not isinstance(value, str) else Row(names.find(value.strip()))

        tables = replace(manifest, locate=locate).tables()
        return any(table[column].null_count < len(table) for table in tables for column in ("uri", "data"))

    @cached_property
    def _images(self) -> dict[str, tuple[Sample, str]]:
        places = ((sample, suffix) for sample in self._grouped for suffix in self._samples.images(sample))
        return {sample[1][suffix].name: (sample, suffix) for sample, suffix in places}

    @cached_property
    def _samples(self) -> Samples:
        return Samples(Columns() if self._manifests else self.columns, self.limits)

    @cached_property
    def _grouped(self) -> list[Sample]:
        return self._plainly_grouped if self._samples.columns == Columns() else self._group(self._samples)

    @cached_property
    def _plainly_grouped(self) -> list[Sample]:
        return self._group(Samples(Columns(), self.limits))

    def _group(self, samples: Samples) -> list[Sample]:
        skip = len(self.root)
        files = sorted(self.files, key=lambda file: samples.split(file.name[skip:])[0])
        return join_parallel(list(samples.group(files, skip)), samples)

    def _text_tables(self) -> list[File]:
        """The .txt and .json files that may be tables, and not the caption of an image that is missing."""
        samples, grouped = Samples(Columns(), self.limits), self._plainly_grouped
        texts = [file for file in stray_texts(grouped, samples) if extension(file.name) in ("txt", "json")]
        named = [file for file in texts if _CAPTIONS.search(file.name) or _METADATA.search(file.name)]
        if named or not 0 < len(texts) <= _MAX_TEXT_TABLES:
            return named
        described = [samples.is_described(sample) for sample in grouped if samples.images(sample)]
        return texts if described and not any(described) else []

    @cached_property
    def _manifests(self) -> list[Manifest]:
        """Every metadata table; failing that, any file that pairs images with captions."""

        def manifests(files: list[File]) -> list[Manifest]:
            files = sorted(files, key=lambda file: file.name)
            return [Manifest(file, self.columns, self.access, self.limits, in_folder=True) for file in files]

        tables = [file for file in self.files if extension(file.name) in EXTENSIONS]
        tables += saved_tables(self.files, self.limits)
        named = manifests([file for file in tables if _METADATA.search(file.name)])
        found = named or list(filter(_lists_pairs, manifests(tables + self._text_tables())))
        stems = [manifest.file.name.removesuffix(".gz").rpartition(".")[0] for manifest in found]
        if twins := [manifest.file.name for manifest, stem in zip(found, stems, strict=True) if stems.count(stem) > 1]:
            raise InvalidInput(
                f"{self.name} has {' and '.join(twins)}. Remove one, or name it as the source.", "source"
            )
        return found

    def _locate(self, names: ImageNames, manifest: str, unlisted: dict[str, Any], value: Any) -> Row:
        if name := _strike_off(names, unlisted, value).uri:
            return self._samples.pair(*self._images[name])[0][0]
        row = reference(value, manifest, self.access if self.root else Access(paths=[]), self.limits.image_bytes)
        if not self.root and row.problem == "path_not_allowed":
            row.fail("load", BadRow("not_found", f"{self.name} holds no image {str(value)[:200]}."))
        return row

    def _pairs(self, picker: Picker | None) -> Iterator[tuple[Pair, int]]:
        with ThreadPoolExecutor(16) as pool:
            # In a store, every caption is a request of its own.
            each = pool.map if "://" in self.root else map
            picked = self._samples.picked(self._grouped, picker)
            while some := list(islice(picked, FIRST_ROWS)):
                for pairs in each(lambda arguments: self._samples.pairs(*arguments), some):
                    yield from pairs


def _strike_off(names: ImageNames, unlisted: dict[str, Any], value: Any) -> Row:
    """Takes the image that a manifest's cell names out of `unlisted`. The row's `uri` is that name, if there is one."""
    name = names.find(value.strip()) if isinstance(value, str) and not value.startswith(WEB) else None
    unlisted.pop(name or "", None)
    return Row(name)


def _lists_pairs(manifest: Manifest) -> bool:
    try:
        with reporting_damage(manifest.file.name):
            head = manifest.head()
    except AmbiguousColumns:
        raise
    except InvalidInput:
        return False
    return head.has_images and head.has_captions
