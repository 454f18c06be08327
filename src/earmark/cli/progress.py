"""A progress bar, shown only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from earmark.progress import Progress, unwatched


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A function to call with a stage's name, how much of it is done, and how much there is if that is known."""
    if not sys.stderr.isatty():
        yield unwatched
        return
    from tqdm import tqdm

    with tqdm(leave=False, bar_format="{desc} {percentage:3.0f}% |{bar}| {elapsed}, {remaining} left") as bar:

        def show(stage: str, done: float, total: float | None) -> None:
            if stage != bar.desc:
                bar.set_description_str(stage, refresh=False)
                bar.reset()
            bar.total = total and max(total, done)
            bar.update(done - bar.n)

        yield show
