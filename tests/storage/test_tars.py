import pytest

from pairsieve.storage import tars

FILES = {"images/" + "é" * 100 + ".txt": b"A caption", "shards/00000.tar": bytes(range(256)) * 9000, "empty": b""}
WHOLE = b"".join(block for name, data in FILES.items() for block in tars.member(name, len(data), [data])) + tars.END


def in_blocks(data, size):
    return (data[start : start + size] for start in range(0, len(data), size))


@pytest.mark.parametrize("size", [700, 65_536, len(WHOLE)])
def test_files_arrive_whole_in_blocks_of_any_size(tmp_path, size):
    assert tars.unpack(in_blocks(WHOLE, size), FILES, tmp_path)
    assert {name: (tmp_path / name).read_bytes() for name in FILES} == FILES


@pytest.mark.parametrize("length", [0, 100, 2048, 100_000, len(WHOLE) - 1536])
def test_a_cut_is_noticed(tmp_path, length):
    assert not tars.unpack(in_blocks(WHOLE[:length], 4096), FILES, tmp_path)


def test_only_the_names_asked_for_are_written(tmp_path):
    assert tars.unpack(in_blocks(WHOLE, 4096), ["empty"], tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["empty"]
