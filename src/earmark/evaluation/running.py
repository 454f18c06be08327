"""Running the trials that are not done yet."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.evaluation.journal import Journal, digest
from earmark.evaluation.results import Results
from earmark.evaluation.scoring import Row
from earmark.evaluation.trials import Trial, name_of, rows_of
from earmark.extraction.backbone import Backbone
from earmark.progress import Progress
from earmark.workers import in_parallel

_backbone: Backbone | None = None  # a worker's


def _work(load: Callable[[], Backbone], keyed: tuple[str, Trial]) -> list[Row]:
    global _backbone
    _backbone = _backbone or load()
    return rows_of(keyed[1], _backbone)


def run_trials(
    trials: Sequence[Trial], load: Callable[..., Backbone], jobs: int, folder: Path | None, progress: Progress
) -> Results:
    """`load` takes `load_model`'s keywords."""
    backbone = load()
    journal = Journal(folder / "journal.jsonl", load(integers=False)) if folder else None
    done: dict[str, list[Row]] = journal.done if journal else {}
    digests = {name: digest(test) for name, test in {name_of(trial.test): trial.test for trial in trials}.items()}
    # The point of a sweep at the usual settings has the key of the plain mode, and so is run once.
    keys = [f"{digests[name_of(test)]} {system.mode} {system.settings} {start}" for test, system, start in trials]
    left = {key: trial for key, trial in zip(keys, trials, strict=True) if key not in done}
    progress("scoring", 0, len(left))
    if (jobs := min(jobs, len(left))) > 1:
        finished = in_parallel(partial(_work, load), left.items(), jobs)
    else:
        finished = ((keyed, rows_of(keyed[1], backbone)) for keyed in left.items())
    for count, ((key, _), rows) in enumerate(finished, 1):
        if rows is None:
            raise EarmarkError("workers keep being killed, perhaps for want of memory; try fewer --jobs")
        done[key] = rows
        if journal:
            journal.add(key, rows)
        progress("scoring", count, len(left))
    return Results((name_of(trial.test), trial.system, done[key]) for key, trial in zip(keys, trials, strict=True))
