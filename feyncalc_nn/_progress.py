"""Progress on standard error, shown only once a job has proved to be long."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

QUIET_SECONDS = 2.0
LOG_SECONDS = 10.0


class _Meter:
    """A bar on a terminal; in a log file or a notebook, a plain line now and then."""

    def __init__(self, label: str, total: int | None, stack: ExitStack) -> None:
        self.label, self.total, self.stack = label, total, stack
        self.done = 0
        self.due = time.monotonic() + QUIET_SECONDS
        self.draw: Callable[[], None] | None = None

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        if self.draw is not None:
            self.draw()
        elif time.monotonic() >= self.due and self.done != self.total:
            self._appear()

    def _appear(self) -> None:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        console = Console(stderr=True)
        if console.is_terminal:
            display = Progress(console=console, transient=True, redirect_stdout=False)
            bar = self.stack.enter_context(display)
            task = bar.add_task(escape(self.label), total=self.total, completed=self.done)
            self.draw = lambda: bar.update(task, completed=self.done)
        else:
            out_of = "" if self.total is None else f" of {self.total:,}"
            print(f"{self.label}: {self.done:,}{out_of}", file=sys.stderr, flush=True)
            self.due = time.monotonic() + LOG_SECONDS


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yield ``advance(steps=1)``. Setting ``FEYNCALC_NN_PROGRESS=0`` silences it."""
    if os.environ.get("FEYNCALC_NN_PROGRESS") == "0":
        yield lambda steps=1: None
        return
    with ExitStack() as stack:
        yield _Meter(label, total, stack).advance
