import re
import subprocess
import sys

from tests.harness import EXAMPLES, ROOT, report_in


def test_the_guide_runs_as_it_stands(tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.DOTALL))
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    kept = {out.name: report_in(out)["kept"] for out in (tmp_path / "out").iterdir()}
    assert 0 == kept["none"] < kept["strict"] < kept["first"]
    assert kept["table"] == 2
    assert "failed pairs_kept" in output
