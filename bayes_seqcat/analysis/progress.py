"""Progress on the standard error stream: a live bar on a terminal, plain lines elsewhere."""

from collections.abc import Callable
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn


class Display:
    """Shows what a run is doing."""

    def __init__(self, shown: bool) -> None:
        self._console = Console(
            stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False
        )
        self._live = shown and (self._console.is_terminal or self._console.is_jupyter)
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn()
        self._bar = Progress(*columns, TimeElapsedColumn(), console=self._console, transient=True)
        self._task = self._bar.add_task("", total=None)
        self._last = ""

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def stage(self, subject: str) -> Callable[[str, float | None], None]:
        """Give a function that reports a stage of the work on ``subject``, and the share done."""

        def report(stage: str, done: float | None) -> None:
            description = f"{subject}: {stage}"
            if description != self._last and not self._live:
                self.say(description)
            self._last = description
            self._bar.update(self._task, description=description, total=1.0001, completed=done or 0)

        return report

    def say(self, text: str) -> None:
        """Print a line that stays."""
        self._console.print(text, soft_wrap=True)
