"""A job's progress, drawn for a terminal, a log or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from html import escape
from importlib import import_module

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from pairsieve.schema.job import Progress

Draw = Callable[[str, Progress, str], None]  # takes a description, the counts, and the figures after the bar
_LOG_SECONDS = 30
_NOTEBOOK_SECONDS = 0.2


def bar() -> AbstractContextManager[Draw]:
    console = Console(stderr=True)
    return _in_notebook() if console.is_jupyter else _on_stderr(console)


@contextmanager
def _on_stderr(console: Console) -> Iterator[Draw]:
    """Where stderr is a log and not a terminal, a line every half minute takes the bar's place."""
    logged = time.monotonic()
    columns = [TextColumn("{task.description}", markup=False), BarColumn(30), TextColumn("{task.fields[figures]}")]
    shares_screen = sys.stdout is not None and sys.stdout.isatty()  # else what the caller prints must stay on stdout
    with Bar(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=shares_screen
    ) as drawn:
        line = drawn.add_task("Starting", total=None, figures="")

        def draw(description: str, progress: Progress, figures: str) -> None:
            nonlocal logged
            drawn.update(line, description=description, total=progress.total, completed=progress.done, figures=figures)
            if not console.is_terminal and time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                console.out(description, figures)

        yield draw


@contextmanager
def _in_notebook() -> Iterator[Draw]:
    """Plain HTML that is replaced in place. rich's own bar would need ipywidgets."""
    output, drawn = import_module("IPython.display").display({"text/plain": ""}, raw=True, display_id=True), 0.0

    def draw(description: str, progress: Progress, figures: str) -> None:
        nonlocal drawn
        if time.monotonic() - drawn > _NOTEBOOK_SECONDS:
            drawn, share = time.monotonic(), f' value="{progress.done}" max="{progress.total}"' * bool(progress.total)
            html = f"{escape(description)} <progress{share}></progress> {escape(figures)}"
            output.update({"text/html": html, "text/plain": f"{description} {figures}"}, raw=True)

    try:
        yield draw
    finally:
        output.update({"text/plain": ""}, raw=True)
