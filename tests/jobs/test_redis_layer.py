"""import-linter keeps the client library inside pairsieve/jobs/redis. It cannot see a connection that is handed out."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LAYER = ROOT / "pairsieve/jobs/redis"


def is_connection(node):
    match node:
        case ast.Attribute(attr="redis" | "_redis") | ast.Name(id="redis"):
            return True
        case ast.Call(func=ast.Name(id="connect"), args=[_]):
            return True
    return False


def raw_uses(source):
    """The lines that spell a key, or do anything with a connection but pass it on."""
    lines = set()
    for parent in ast.walk(ast.parse(source)):
        for node in ast.iter_child_nodes(parent):
            is_key = isinstance(node, ast.Constant) and str(node.value).startswith(("pairsieve:", "rq:"))
            if (is_key and " " not in node.value) or (
                is_connection(node) and not isinstance(parent, ast.Call | ast.keyword)
            ):
                lines.add(node.lineno)
    return sorted(lines)


@pytest.mark.parametrize(
    "source", ["store.redis.get(key)", "client = board.redis", "connect(url).ping()", 'key = f"pairsieve:job:{id}"']
)
def test_a_raw_use_is_noticed(source):
    assert raw_uses(source) == [1]


def test_only_the_redis_layer_issues_commands_and_builds_keys():
    files = [file for top in ("pairsieve", "app", "worker") for file in (ROOT / top).rglob("*.py")]
    uses = {file: lines for file in files if (lines := raw_uses(file.read_text()))}
    assert LAYER / "board.py" in uses
    assert {file: lines for file, lines in uses.items() if not file.is_relative_to(LAYER)} == {}
