"""`earmark.split`: a track for each person in a recording."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from earmark.api import Extraction
from earmark.audio.activity import without_pauses
from earmark.audio.reading import PathLike, Source, open_recording
from earmark.audio.spectrum import Wave
from earmark.audio.windows import Window
from earmark.audio.writing import ENCODINGS, writing
from earmark.backbones.devices import Device
from earmark.enrolling import first_memory
from earmark.errors import EarmarkError
from earmark.extraction.backbone import Track
from earmark.extraction.clustering import MOST_PEOPLE
from earmark.extraction.company import Company
from earmark.extraction.events import Event
from earmark.extraction.ledger import Ledger
from earmark.extraction.loop import Follower
from earmark.extraction.pipeline import Passes, voice_of
from earmark.extraction.samples import parse_stretch, speech_in
from earmark.extraction.settings import Settings
from earmark.extraction.turns import SPEAKER_FORMATS, rttm_name
from earmark.files import by_suffix, keep_apart, paths_of, replacing, suffix_of
from earmark.labels import distinct, labels_of
from earmark.library import records
from earmark.library.database import transaction
from earmark.library.recall import Recalled, recall, several
from earmark.library.shelf import Library
from earmark.meeting import backbone_for_everyone, check_count, meet
from earmark.models import files_of
from earmark.parts import Model, Parts
from earmark.progress import Progress, unwatched

type Voices = Source | Sequence[Source] | Mapping[str, Source | Sequence[Source]]

TURNS = "turns.rttm"


def _name_of(known: Recalled, number: int) -> str:
    if known.voice is not None:
        with transaction(known.library.path) as db:
            for voice in records.describe(db, known.voice):
                return voice.name
    paths = paths_of(*(sample for sample in known.others if not parse_stretch(sample)))
    return paths[0].stem if paths else f"Person {number}"


def _given(voices: Voices, library: Library) -> tuple[list[str], list[Recalled]]:
    """Each person's name, and what there is of their voice."""
    sources = list(voices.values()) if isinstance(voices, Mapping) else several(voices)
    if len(sources) > MOST_PEOPLE:
        raise EarmarkError(f"a recording can be split among at most {MOST_PEOPLE} voices, not {len(sources)}")
    given = [recall(source, library) for source in sources]
    names = list(map(str, voices)) if isinstance(voices, Mapping) else [_name_of(k, i) for i, k in enumerate(given, 1)]
    origins = [known.voice or [path.resolve() for path in paths_of(*known.others)] for known in given]
    for person, origin in enumerate(origins):
        if origin and origin in origins[:person]:
            raise EarmarkError(f"the voice of '{names[person]}' is given twice; give one for each person")
    return distinct(names, "{} ({})", lambda _: True), given


@contextmanager
def _folder(path: Path) -> Iterator[None]:
    """One that had to be made is removed again if nothing comes of it."""
    made = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise EarmarkError(f"cannot make the folder {path}: {error.strerror}") from error
        yield
    except BaseException:
        with suppress(OSError):
            for folder in made:
                folder.rmdir()
        raise


def _check_free(outputs: Sequence[Path], turns: Path, recording: str, inputs: Sequence[Path]) -> None:
    """The user did not choose these names, so only an earlier split of the same recording may be replaced."""
    keep_apart([turns, *outputs], inputs)
    if turns.is_file():
        with turns.open(errors="replace", encoding="utf-8") as lines:
            if all(line.split()[1:2] == [rttm_name(recording)] for line in lines):
                return
    for path in (turns, *outputs):
        if path.exists():
            raise EarmarkError(f"{path} exists and is not from a split of this recording; choose another folder")


def split(
    recording: Source,
    voices: Voices = (),
    sample_rate: int | None = None,
    evolve: bool = True,
    output: PathLike | None = None,
    *,
    count: int | None = None,
    format: str = "wav",
    turns: PathLike | None = None,
    library: PathLike | None = None,
    settings: Settings | None = None,
    model: Model = None,
    device: Device = "auto",
    progress: Progress = unwatched,
) -> dict[str, Extraction]:
    """Take everyone's voice out of a recording, and give each under their name.

    Args:
        voices: One for each person, in any form that `extract` takes, or a mapping from names to those.
            With none, the people are found, and those whom the library knows get their names.
        output: Stream the tracks and `turns.rttm` to this folder, instead of holding the tracks in memory.
        count: How many people to find, if you know.
        turns: Also write who speaks when to this `.txt` (Audacity labels), `.csv` or `.rttm` file.
        format: The tracks' suffix. The other arguments are as for `extract`.

    Raises:
        EarmarkError: For bad input. No output file has then been touched.
    """
    check_count(count)
    suffix = suffix_of(format, ENCODINGS)
    shelf, folder = Library(library), None if output is None else Path(output).absolute()
    names, given = _given(voices, shelf)
    if given and count is not None:
        raise EarmarkError("give the voices or the number of people to find, not both")
    inputs = paths_of(recording, *(one for known in given for one in known.others), *files_of(model), shelf)
    source = open_recording(recording, sample_rate)
    title = Path(source.name).stem
    with ExitStack() as outputs, ExitStack() as files:
        if folder:
            _check_free([], folder / TURNS, title, inputs)
            outputs.enter_context(_folder(folder))
        keep_apart(lists := paths_of(folder and folder / TURNS, turns), inputs)
        listings = [(by_suffix(p, SPEAKER_FORMATS), files.enter_context(replacing(p, together=outputs))) for p in lists]
        samples = [[speech_in(sample, source, sample_rate) for sample in known.others] for known in given]
        backbone = backbone_for_everyone(model, device)
        passes = Passes(source, backbone.window, progress)
        everyone: Track | None = None
        if not given and (found := meet(passes, backbone, count, shelf, folder, progress)):
            names, given = [person.name for person, _ in found], [Recalled(shelf, [])] * len(found)
            samples = [[without_pauses(stretch.wave) for stretch in attendee.stretches] for _, attendee in found]
            everyone = np.stack([attendee.voice for _, attendee in found])

        labels = labels_of(names)
        kept: list[list[Wave]] = [[] for _ in names]
        sinks: list[Callable[[Wave], None]] = [blocks.append for blocks in kept]
        if folder:
            _check_free(paths := [folder / (label + suffix) for label in labels], folder / TURNS, title, inputs)
            sinks = [files.enter_context(writing(path, source.format, outputs)) for path in paths]
        if not names:
            return {}

        settings = settings or Parts.of(model).settings
        before = [first_memory(backbone, own, known, None, settings) for own, known in zip(samples, given, strict=True)]
        events: list[list[Event]] = [[] for _ in names]
        followers = [Follower(backbone, m, evolve=evolve, note=e.append) for m, e in zip(before, events, strict=True)]
        ledgers = [files.enter_context(Ledger(folder, len(names))) for _ in names]
        company = Company(followers, ledgers, everyone)
        company.listen(passes.narrowed("listening"))
        verdicts = company.verdicts()

        def parts_of(window: Window) -> Wave:
            return np.stack([voice_of(window, *own, passes.hop) for own in zip(ledgers, verdicts, strict=True)])

        for parts in passes.rendered(parts_of):
            for write, part in zip(sinks, parts, strict=True):
                write(part)
        spans = [passes.turns(verdict.spans) for verdict in verdicts]
        for describe, file in listings:
            file.write(describe(dict(zip(labels, spans, strict=True)), title).encode(errors="replace"))

    def extraction(person: int) -> Extraction:
        memory = followers[person].memory if spans[person] else before[person]
        sound = paths[person] if folder else np.concatenate(kept[person], 1)
        kept[person].clear()
        return Extraction(
            source.format.rate, passes.seconds, spans[person], memory, events[person], source, sound, inputs
        )

    return {name: extraction(person) for person, name in enumerate(names)}
