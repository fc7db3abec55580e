import re
import subprocess
import sys

from tests.harness import EXAMPLES, ROOT, report_in


def run_guide(name, folder):
    (folder / "examples").symlink_to(EXAMPLES)
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides" / name).read_text(), re.DOTALL))
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)


def test_the_guide_to_filters_runs_as_it_stands(tmp_path):
    assert "shape_score" in run_guide("filter.md", tmp_path)
    shaped, wider = (report_in(tmp_path / "out" / name) for name in ("shaped", "wider"))
    dropped = {stage["stage"]: stage["dropped"] for stage in shaped["funnel"]}
    assert dropped["shape"] and dropped["no_coins"]
    assert 0 < wider["kept"] < shaped["kept"]


def test_the_guide_runs_as_it_stands(tmp_path):
    output = run_guide("python.md", tmp_path)
    kept = {out.name: report_in(out)["kept"] for out in (tmp_path / "out").iterdir()}
    assert 0 == kept["none"] < kept["strict"] < kept["first"]
    assert kept["table"] == 2
    assert "failed pairs_kept" in output
