"""`earmark.extract`: sources in, an `Extraction` out."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from earmark.audio.reading import ArrayRecording, PathLike, Recording, Source, open_recording, read
from earmark.audio.spectrum import Wave
from earmark.audio.writing import writing
from earmark.backbones.devices import Device
from earmark.enrolling import first_memory
from earmark.errors import EarmarkError
from earmark.extraction.events import Event
from earmark.extraction.ledger import Ledger
from earmark.extraction.loop import Follower
from earmark.extraction.memory import Memory
from earmark.extraction.pipeline import Pipeline
from earmark.extraction.samples import speech_in
from earmark.extraction.saved import pack_memory
from earmark.extraction.settings import Settings
from earmark.extraction.turns import TURN_FORMATS, Turn
from earmark.files import by_suffix, keep_apart, paths_of, replacing
from earmark.library.recall import recall
from earmark.models import files_of, load_model
from earmark.parts import Model, Parts
from earmark.progress import Progress, unwatched
from earmark.report.extraction import extraction_page
from earmark.report.markup import page_file
from earmark.report.sketch import Sketch


@dataclass(frozen=True)
class Extraction:
    """One person's voice, with the recording's rate, length and channels."""

    sample_rate: int
    seconds: float
    turns: list[Turn]
    memory: Memory = field(repr=False)
    events: list[Event] = field(repr=False)
    _recording: Recording = field(repr=False)
    _voice: Wave | Path = field(repr=False)
    _inputs: list[Path] = field(repr=False)

    @property
    def found(self) -> bool:
        return bool(self.turns)

    @property
    def spoken(self) -> float:
        """Seconds."""
        return sum(turn.end - turn.start for turn in self.turns)

    @property
    def path(self) -> Path | None:
        """The file that the voice was streamed to, if any."""
        return self._voice if isinstance(self._voice, Path) else None

    @cached_property
    def audio(self) -> Wave:
        """Float32, shaped as an array recording was, and otherwise (samples,) or (samples, channels)."""
        channels = read(self._saved()) if isinstance(self._voice, Path) else self._voice
        if isinstance(self._recording, ArrayRecording):
            return self._recording.shaped_alike(channels)
        return channels[0] if len(channels) == 1 else channels.T

    def _saved(self) -> Recording:
        if isinstance(self._voice, Path):
            return open_recording(self._voice)
        return ArrayRecording(self._voice, self.sample_rate, "the voice", channels_first=True)

    def save(self, path: PathLike) -> None:
        keep_apart([Path(path)], self._inputs)
        saved = self._saved()
        with writing(Path(path), replace(self._recording.format, rate=saved.format.rate)) as write:
            for block in saved.blocks():
                write(block)


def extract(
    recording: Source,
    voice: Source | Sequence[Source] = (),
    sample_rate: int | None = None,
    evolve: bool = True,
    output: PathLike | None = None,
    *,
    rest: PathLike | None = None,
    turns: PathLike | None = None,
    report: PathLike | None = None,
    memory: PathLike | None = None,
    save_memory: PathLike | None = None,
    learn: bool = False,
    library: PathLike | None = None,
    settings: Settings | None = None,
    model: Model = None,
    device: Device = "auto",
    progress: Progress = unwatched,
) -> Extraction:
    """Take one person's voice out of a recording.

    Args:
        recording: A path, a binary file object, an array, or an `(array, rate)` pair.
        voice: A few seconds of the person in any of those forms, a stretch of the recording such as
            `"1:05-1:12"`, a name in the voice library, or a list of these.
        sample_rate: The rate of any bare array.
        evolve: Whether to learn the voice from the recording as it goes.
        output: Stream the voice to this file, instead of holding it in memory.
        rest: Write everything but the voice to this file.
        turns: Write when they speak to this `.rttm`, `.csv` or `.txt` (Audacity labels) file.
        report: Write a page to look at and listen to, to this `.html` file.
        memory: Start from this saved memory, with or instead of `voice`.
        save_memory: Save the samples and what was learned to this file.
        learn: Keep what was learned in the library, with the voice that was named.
        library: Another voice library than the user's own.
        settings: The memory's k, tau, alpha and capacity.
        model: A file from `earmark train`, a backbone, or `Parts`, which also names encoders or a preset.
        device: By default a CUDA device if PyTorch finds one, and otherwise the CPU.
        progress: Called with the pass's name, the seconds done, and the seconds in all if known.

    Raises:
        EarmarkError: For bad input. No output file has then been touched.
    """
    known = recall(voice, library)
    if learn and (known.voice is None or not evolve):
        raise EarmarkError("learning needs the name of a voice in the library, and an enrollment that is not static")
    inputs = paths_of(recording, *known.others, *files_of(model), known.voice and known.library)
    keep_apart(paths_of(output, rest, turns, report), inputs + paths_of(memory))
    keep_apart(paths_of(output, rest, turns, report, save_memory), inputs)  # a memory may be updated in place
    source = open_recording(recording, sample_rate)
    with ExitStack() as outputs, ExitStack() as files:
        kept: list[Wave] = []
        sinks: list[Callable[[Wave], None]] = [kept.append] if output is None else []
        sinks += [
            files.enter_context(writing(Path(path), source.format, outputs))
            for path in (output, rest)
            if path is not None
        ]
        if turns is not None:
            describe = by_suffix(Path(turns), TURN_FORMATS)
            turns_file = files.enter_context(replacing(Path(turns), together=outputs))
        if report is not None:
            report_file = files.enter_context(page_file(Path(report), outputs))
        if save_memory is not None:
            memory_file = files.enter_context(replacing(Path(save_memory), private=True, together=outputs))
        samples = [speech_in(sample, source, sample_rate) for sample in known.others]
        backbone = load_model(model, device)
        before = first_memory(backbone, samples, known, memory, settings or Parts.of(model).settings)

        ledger = files.enter_context(Ledger(None if output is None else Path(output).resolve().parent))
        events: list[Event] = []
        pipeline = Pipeline(source, Follower(backbone, before, evolve=evolve, note=events.append), ledger, progress)
        verdict = pipeline.listen()
        sketch = None if report is None else Sketch(pipeline, verdict)
        for parts in pipeline.render(verdict, with_rest=rest is not None or sketch is not None):
            for write, part in zip(sinks, parts, strict=False):
                write(part)
            if sketch:
                sketch.add(*parts)

        spans = pipeline.turns(verdict.spans)
        after = pipeline.follower.memory if spans else before
        if turns is not None:
            turns_file.write(describe(spans, Path(source.name).stem).encode(errors="replace"))
        if sketch:
            report_file.write(extraction_page(Path(source.name).name, sketch, spans, after, events))
        if save_memory is not None:
            memory_file.write(pack_memory(after))
    if learn and spans:
        known.learn([entry.wave for entry in after.entries], after.settings.capacity)
    sound = np.concatenate(kept, 1) if output is None else Path(output).absolute()
    return Extraction(
        source.format.rate, pipeline.seconds, spans, after, events, source, sound, inputs + paths_of(memory)
    )
