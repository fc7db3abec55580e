"""The tests' side of injected/sitecustomize.py."""

import os
import uuid
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.harness import wait_for


class Trap:
    """Holds the first thread that is about to give a finished file a name with `part` in it."""

    def __init__(self, folder, part):
        draft = folder / uuid.uuid4().hex
        draft.write_text(part)
        self._sprung = draft.rename(draft.with_suffix(".set")).with_suffix(".sprung")

    def has_sprung(self):
        return self._sprung.exists()

    def wait(self):
        wait_for(self.has_sprung)

    def release(self):
        self._sprung.unlink()


class Traps:
    def __init__(self, folder):
        self._folder = Path(folder)
        self._folder.mkdir(exist_ok=True)

    def armed(self, **variables):
        """Processes that start in this block obey the traps, and can reach nothing but 127.0.0.1."""
        path = os.pathsep.join([str(Path(__file__).with_name("injected")), *filter(None, [os.getenv("PYTHONPATH")])])
        ours = {"PYTHONPATH": path, "TRAPS": str(self._folder), "HF_HUB_OFFLINE": "1", "no_proxy": "*"}
        return patch.dict(os.environ, ours | {name: str(value) for name, value in variables.items()})

    def before(self, part):
        return Trap(self._folder, part)

    @contextmanager
    def full_disk(self):
        (self._folder / "disk-full").touch()
        try:
            yield
        finally:
            (self._folder / "disk-full").unlink()

    def written(self, folder):
        """How often each file under `folder` has been written to its end."""
        return Counter(name.removeprefix(f"{folder}/") for name in self._log("published") if f"{folder}/" in name)

    def outside(self):
        """The hosts that a process tried to reach, and was kept from."""
        return self._log("outside")

    def clear(self):
        for file in [*self._folder.glob("*.set"), *self._folder.glob("*.sprung"), self._folder / "outside.log"]:
            file.unlink(missing_ok=True)

    def _log(self, name):
        log = self._folder / f"{name}.log"
        return log.read_text().splitlines() if log.exists() else []
