import json

import pytest

from pairsieve.errors import InvalidInput
from pairsieve.storage.folder import Folder
from tests.sources.forms import as_csv, write_folder, write_tar, write_zip
from tests.sources.reading import opened, pairs, pick

WRITERS = {"t.tar": write_tar, "t.zip": write_zip, "t": write_folder}
BOTH = [(b"A", "one"), (b"B", "two")]
TABLE = b"image,caption\na.jpg,one\nb.jpg,two\n"
COCO = {
    "info": {"year": 2017},
    "images": [{"id": n, "file_name": f"{c}.jpg", "coco_url": f"http://example.org/{c}"} for n, c in enumerate("ab")],
    "annotations": [{"image_id": n, "caption": text} for n, text in [(1, "two"), (0, "one"), (0, "uno")]],
}


@pytest.fixture(params=WRITERS)
def write(request, tmp_path):
    return lambda *members: WRITERS[request.param](tmp_path / request.param, members)


def images(folder):
    return (f"{folder}a.jpg", b"A"), (f"{folder}b.jpg", b"B")


def captioned(source, **columns):
    return [pair[1:] for pair in pairs(source, **columns)]


@pytest.mark.parametrize("columns", [{}, {"caption": "txt"}])
def test_each_image_of_one_name_gets_its_own_caption(write, columns):
    source = write(("a.jpg", b"A"), ("a.png", b"B"), ("a.jpg.txt", b"one"), ("a.png.txt", b"two"))
    assert captioned(source, **columns) == BOTH


def test_two_json_files_do_not_detach_the_caption(write):
    source = write(("a.jpg", b"A"), ("a.jpg.json", b'{"x": 1}'), ("a.json", b'{"x": 0, "y": 2}'), ("a.txt", b"one"))
    assert pick(source, "key", "raw_caption", "in:x", "in:y") == [("a", "one", 1, 2)]


def test_flickr8k(write):
    source = write(*images("Images/"), ("captions.txt", TABLE + b'b.jpg,"two, again"\n'))
    assert captioned(source) == [*BOTH, (b"B", "two, again")]


@pytest.mark.parametrize(
    ("pictures", "texts"),
    [("images/", "captions/"), ("x/pics/", "x/Text/"), ("img/train/", "txt/train/"), ("", "captions/")],
)
def test_parallel_folders(write, pictures, texts):
    assert captioned(write(*images(pictures), (f"{texts}a.txt", b"one"), (f"{texts}b.txt", b"two"))) == BOTH


@pytest.mark.parametrize("table", ["captions.csv", "tables/pairs.csv"])
@pytest.mark.parametrize("folder", ["Images/", "data/photos/"])
def test_a_table_may_leave_out_the_folder(write, folder, table):
    assert captioned(write(*images(folder), (table, TABLE))) == BOTH


def test_a_table_does_not_take_the_images_of_another_split(write):
    source = write(("test/b.jpg", b"B"), ("train/a.jpg", b"A"), ("train/metadata.csv", TABLE))
    assert captioned(source)[-1] == (b"B", None)


@pytest.mark.parametrize("captions", [("captions.csv", TABLE), ("captions/a.txt", b"one")])
def test_a_name_that_fits_two_images_is_refused(write, captions):
    with pytest.raises(InvalidInput, match=r"could mean .*left/a.* or .*right/a"):
        opened(write(*images("left/"), *images("right/"), captions))


@pytest.mark.parametrize("indent", [None, 2])
def test_coco(write, indent):
    boxes = json.dumps(COCO | {"annotations": [{"image_id": 0, "bbox": [0, 0, 1, 1]}]}).encode()
    captions = ("annotations/captions_val2017.json", json.dumps(COCO, indent=indent).encode())
    source = write(*images("val2017/"), captions, ("annotations/instances_val2017.json", boxes))
    assert captioned(source) == BOTH
    assert pick(source, "in:captions") == [(["one", "uno"],), (["two"],)]


def test_coco_alone_needs_its_urls(tmp_path):
    (path := tmp_path / "captions.json").write_text(json.dumps(COCO))
    with pytest.raises(InvalidInput, match=r"COCO captions.*Name the folder"):
        opened(path)
    found = pick(path, "uri", "raw_caption", image="coco_url")
    assert found == [("http://example.org/a", "one"), ("http://example.org/b", "two")]


@pytest.mark.parametrize(
    "table",
    [
        {"image": {"10": "a.jpg", "2": "b.jpg"}, "caption": {"10": "one", "2": "two"}},
        {"image": ["a.jpg", "b.jpg"], "caption": ["one", "two"]},
    ],
)
def test_json_by_column(tmp_path, table):
    write_folder(tmp_path, [*images(""), ("df.json", json.dumps(table).encode())])
    assert captioned(tmp_path / "df.json") == captioned(tmp_path) == BOTH


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels/a.txt", b"0 0.5 0.5 0.1 0.1"),
        ("Flickr8k.token.txt", b"a.jpg#0\tone\nb.jpg#0\ttwo\n"),
        ("results.csv", b"image_name,comment\na.jpg,one\n"),
        ("by_name.json", b'{"a.jpg": "one"}'),
        ("metadata.csv", b"image,caption\na,one\nb,two\n"),
        ("sheet.xlsx", b"PK"),
    ],
)
def test_captions_that_reach_no_image_are_refused(write, name, content):
    with pytest.raises(InvalidInput, match=f"No image in .* gets a caption from .*{name}"):
        opened(write(*images("images/"), (name, content)))


def test_one_readable_table_does_not_hide_another(write):
    with pytest.raises(InvalidInput, match=r"caption from \S*captions_train\.json\."):
        opened(write(*images("val/"), ("captions_val.csv", TABLE), ("captions_train.json", b'{"images": [')))


def test_naming_the_column_lifts_the_refusal(write):
    table = as_csv([{"image_name": "a.jpg", "comment": "one"}, {"image_name": "b.jpg", "comment": "two"}])
    assert captioned(write(*images("flickr30k_images/"), ("results.csv", table)), caption="comment") == BOTH


def test_paperwork_is_not_taken_for_missed_captions(write):
    names = ["README.txt", "README.md", "LICENSE", "LICENSE-CC.txt", "credits.csv", "00000_stats.json"]
    assert not opened(write(*images(""), *((name, b"{}") for name in names))).has_captions


@pytest.mark.parametrize("marker", ["ledger/job.json", "report.json"])
def test_our_output_inside_the_source_changes_nothing(tmp_path, marker):
    write_folder(tmp_path, [*images(""), ("captions.csv", TABLE)])
    before, out = opened(tmp_path).fingerprint(), tmp_path / "clean"
    write_folder(out, [(".pairsieve-draft-0", b"{"), (".scratch/a.json", b"{}")])
    assert opened(tmp_path).fingerprint() == before
    Folder.at(out).write_json(marker, {"job": "0123"})
    write_folder(out, [("report.html", b"<p>"), ("shards/0.tar", b""), ("verdicts.csv", TABLE), *images("images/")])
    assert (opened(tmp_path).fingerprint(), captioned(tmp_path)) == (before, BOTH)
