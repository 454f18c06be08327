"""`earmark.batch`: a folder or a table in, a voice for each recording and a table of results out."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from earmark.audio.reading import PathLike
from earmark.audio.writing import ENCODINGS
from earmark.backbones.devices import Device, usual_jobs
from earmark.batches.cluster import check_cluster, on_cluster
from earmark.batches.finished import occupying
from earmark.batches.listing import Job, list_jobs, sample_from
from earmark.batches.outcomes import TABLE, Outcome, Result, write_table
from earmark.batches.work import Work
from earmark.errors import EarmarkError
from earmark.extraction.settings import Settings
from earmark.extraction.turns import TURN_FORMATS
from earmark.files import keep_apart, suffix_of
from earmark.library.recall import recall
from earmark.library.shelf import Library
from earmark.models import files_of, load_model
from earmark.parts import Model, Parts
from earmark.progress import Progress, unwatched
from earmark.workers import ATTEMPTS, in_parallel

CRASHED = Result("failed", error=f"its worker died {ATTEMPTS} times, perhaps for want of memory")


def _keep_all_apart(source: Path, listed: list[Job], work: Work) -> None:
    samples = {sample for job in listed for sample in job.voice if isinstance(sample, Path)}
    inputs = {source, work.library, *files_of(work.parts), *samples, *(job.recording for job in listed)}
    keep_apart([work.folder / TABLE, *(path for job in listed for path in work.outputs(job).values())], inputs)


def _share_out(work: Work, left: list[Job], jobs: int | None, ray: str | None) -> Generator[tuple[Job, Result | None]]:
    if not left:
        return
    if work.parts != Parts():
        load_model(work.parts, "cpu")  # so that a bad model fails once, and a published one is fetched once
    # The longest first, so that no core is left with one at the end.
    left = sorted(left, key=lambda job: -job.recording.stat().st_size)
    if ray is not None:
        device: Device = "cuda" if work.device == "cuda" else "cpu"
        yield from on_cluster(replace(work, device=device), left, jobs, ray, gpus=int(device == "cuda"))
    else:
        yield from in_parallel(work, left, min(jobs or usual_jobs(work.device), len(left)))


def _outcome(work: Work, job: Job, result: Result, skipped: bool) -> Outcome:
    output = None if result.seconds is None else work.folder / job.output
    return Outcome(job.recording, " + ".join(map(str, job.voice)), output, *result, skipped)


def batch(
    recordings: PathLike,
    output: PathLike,
    voice: PathLike | Sequence[PathLike] = (),
    *,
    format: str = "wav",
    rest: bool = False,
    turns: str | None = None,
    evolve: bool = True,
    jobs: int | None = None,
    ray: str | None = None,
    library: PathLike | None = None,
    settings: Settings | None = None,
    model: Model = None,
    device: Device = "auto",
    progress: Progress = unwatched,
) -> list[Outcome]:
    """Take a voice out of each of many recordings, skipping those that are finished.

    It starts processes, so a script calls it under `if __name__ == "__main__":`.

    Args:
        recordings: A folder, or a CSV file with the columns `recording`, `voice` and optionally `output`.
        output: The folder for the voices and `results.csv`.
        voice: For recordings with none of their own: a file, a stretch, an enrolled name, or a list of these.
        format: The voices' suffix, such as `"flac"`.
        rest: Also write everything but the voice, to `NAME.rest.wav`.
        turns: Also write when they speak, as `"rttm"`, `"csv"` or `"txt"`.
        jobs: The most recordings at a time. By default one for each core, or one with CUDA.
        ray: Run on the Ray cluster at this `HOST:PORT`, or `"auto"`.
        progress: Called with a name, the recordings done, and those to do.
        evolve, library, settings, model, device: As for `extract`.

    Returns:
        The rows of the table. A recording that failed has the status `"failed"` and an `error`.

    Raises:
        EarmarkError: For what is wrong with the whole batch.
    """
    source, parts, suffix = Path(recordings), Parts.of(model), suffix_of(format, ENCODINGS)
    turns = turns and suffix_of(turns, TURN_FORMATS)
    work = Work(Path(output), rest, turns, evolve, settings or parts.settings, parts, Library(library).path, device)
    if jobs is not None and jobs < 1:
        raise EarmarkError(f"jobs must be at least 1, not {jobs}")
    given = [voice] if isinstance(voice, str | os.PathLike) else list(voice)
    if not all(isinstance(sample, str | os.PathLike) for sample in given):
        raise EarmarkError("a batch's voice is a file, a stretch or a name; save an array to a file first")
    recall([os.fspath(sample) for sample in given], library)  # so that a mistyped voice fails once
    if ray is not None:
        check_cluster(ray)
    listed = list_jobs(source, tuple(map(sample_from, given)), work.folder, suffix)
    _keep_all_apart(source, listed, work)

    with occupying(work) as finished:
        origins = {job: finished.origin_of(job) for job in listed}
        earlier = {job: result for job in listed if (result := finished.result_of(job, origins[job]))}
        absent = (job for job in listed if not os.path.isfile(job.recording))  # noqa: PTH113
        results = {job: Result("failed", error=f"{job.recording} is not there") for job in absent} | earlier
        finished.forget(left := [job for job in listed if job not in results])
        try:
            progress("extracting", 0, len(left))
            with closing(_share_out(work, left, jobs, ray)) as reports:
                for count, (job, result) in enumerate(reports, 1):
                    results[job] = result = result or CRASHED
                    if result.status != "failed":
                        finished.add(job, origins[job], result)
                    progress("extracting", count, len(left))
        finally:
            outcomes = [_outcome(work, job, results.get(job, Result("waiting")), job in earlier) for job in listed]
            write_table(work.folder / TABLE, outcomes)
    return outcomes
