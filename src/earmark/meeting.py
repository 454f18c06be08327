"""`earmark.people`: who is in a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count as numbers
from numbers import Integral
from pathlib import Path

from earmark.audio.reading import PathLike, Source, open_recording
from earmark.backbones.devices import Device
from earmark.errors import EarmarkError
from earmark.extraction.backbone import Backbone
from earmark.extraction.clustering import MOST_PEOPLE
from earmark.extraction.ledger import Ledger
from earmark.extraction.pipeline import Passes
from earmark.extraction.survey import Attendee, attendees, listen
from earmark.extraction.turns import Turn
from earmark.library.prints import print_of
from earmark.library.recognition import search
from earmark.library.shelf import Library
from earmark.models import load_model
from earmark.parts import Model, Parts
from earmark.progress import Progress, unwatched
from earmark.speakers.loading import load_recogniser


@dataclass(frozen=True)
class Person:
    name: str  # the library's if it knows them, and otherwise "Person 1" and so on
    known: bool  # to the library
    turns: list[Turn]
    cleanest: Turn  # up to four seconds in which they are heard best

    @property
    def spoken(self) -> float:
        """Seconds."""
        return sum(turn.end - turn.start for turn in self.turns)

    @property
    def sample(self) -> str:
        """The cleanest stretch, as `extract` takes it for a voice."""
        return f"{self.cleanest.start:.3f}s-{self.cleanest.end:.3f}s"


def check_count(count: int | None) -> None:
    if count is not None and not (isinstance(count, Integral) and 1 <= count <= MOST_PEOPLE):
        raise EarmarkError(f"the number of people must be a whole number from 1 to {MOST_PEOPLE}, not {count!r}")


def backbone_for_everyone(model: Model, device: Device) -> Backbone:
    if Parts.of(model).chosen[1] is not None:
        raise EarmarkError(
            "people are told apart by the backbone's own speaker encoder, so name no other, nor a preset"
        )
    return load_model(model, device)


def _recognised(found: Sequence[Attendee], library: Library, progress: Progress) -> list[str | None]:
    """If two people pass for one voice, the likelier gets the name."""
    if not (found and library.voices()):
        return [None] * len(found)
    recogniser = load_recogniser()
    prints = (print_of((stretch.wave for stretch in person.stretches), recogniser) for person in found)
    answers = [search(heard, library, recogniser, progress) for heard in prints]
    by_chance = sorted(filter(None, answers), key=lambda answer: answer.candidates[0].probability)
    likeliest = {answer.name: answer for answer in by_chance}
    return [answer.name if likeliest.get(answer.name) is answer else None for answer in answers]


def meet(
    passes: Passes, backbone: Backbone, count: int | None, library: Library, folder: Path | None, progress: Progress
) -> list[tuple[Person, Attendee]]:
    """Each person as users see them, and as the survey heard them. `folder` is for its ledger."""
    # A number is passed over if the library has it for a name, since it would seem to be that person.
    unnamed = (f"Person {number}" for number in numbers(1) if f"Person {number}" not in library)
    with Ledger(folder) as ledger:
        listen(backbone, passes.narrowed("finding people", shared=0), ledger)
        found = attendees(ledger, count)
    people = []
    for name, attendee in zip(_recognised(found, library, progress), found, strict=True):
        [cleanest] = passes.turns([(attendee.stretches[0].first, attendee.stretches[0].last)])
        people.append((Person(name or next(unnamed), bool(name), passes.turns(attendee.spans), cleanest), attendee))
    return people


def people(
    recording: Source,
    sample_rate: int | None = None,
    *,
    count: int | None = None,
    library: PathLike | None = None,
    model: Model = None,
    device: Device = "auto",
    progress: Progress = unwatched,
) -> list[Person]:
    """Those who speak in a recording, in the order in which they start. Nobody's voice is extracted.

    Args:
        count: How many there are, if you know. The other arguments are as for `extract`.

    Raises:
        EarmarkError: For bad input. A recording with no speech gives an empty list.
    """
    check_count(count)
    source, backbone = open_recording(recording, sample_rate), backbone_for_everyone(model, device)
    passes = Passes(source, backbone.window, progress)
    return [person for person, _ in meet(passes, backbone, count, Library(library), None, progress)]
