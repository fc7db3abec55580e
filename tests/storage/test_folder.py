import pyarrow as pa
import pytest

from pairsieve.errors import Conflict
from pairsieve.storage.folder import Folder


def test_a_file_has_its_name_only_when_whole(tmp_path):
    folder = Folder.at(tmp_path)
    with pytest.raises(RuntimeError), folder.create("a/b") as file:
        file.write(b"half")
        assert folder.walk() == []
        raise RuntimeError
    assert list(tmp_path.iterdir()) == []


def test_the_first_writer_wins(tmp_path):
    folder = Folder.at(tmp_path)
    folder.write("name", b"first")
    folder.write("name", b"second")
    with pytest.raises(FileExistsError):
        folder.write("name", b"third", exclusive=True)
    assert folder.read("name") == b"first"


def test_an_adopted_file_outlives_its_origin(tmp_path):
    origin, heir = Folder.at(tmp_path / "origin"), Folder.at(tmp_path / "heir")
    origin.write("blobs/x", b"bytes")
    heir.adopt("blobs/x", origin)
    origin.remove()
    assert heir.read("blobs/x") == b"bytes"


def test_a_folder_may_have_glob_characters_in_its_name(tmp_path):
    folder = Folder.at(tmp_path / "run [1] *")
    folder.write_table("rows/0.parquet", pa.table({"a": [1]}))
    folder.write("note", b"text")
    assert (folder.walk(), folder.read("note")) == (["note", "rows/0.parquet"], b"text")
    assert folder.read_table("rows/0.parquet").to_pylist() == [{"a": 1}]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "job.json").write_text('{"format_version": 2}')
    with pytest.raises(Conflict, match="Upgrade pairsieve"):
        Folder.at(tmp_path).read_json("job.json")
