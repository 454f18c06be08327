"""A first listen with nobody enrolled: who is in a recording, when they speak, and where each is heard best."""

import heapq
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.audio.activity import is_still, spans_of
from earmark.audio.spectrum import HOP, RATE, Wave
from earmark.audio.windows import Window
from earmark.extraction.backbone import Backbone, Embeddings, Enrollment, Track, Vector
from earmark.extraction.clustering import centres_of, cluster, first_hearings
from earmark.extraction.floor import Claims, likeness_in, share_out
from earmark.extraction.hops import hops_in, mean_around
from earmark.extraction.ledger import Ledger, Record
from earmark.extraction.loop import IN_FLIGHT, silence

MOST_WINDOWS = 1200  # that are clustered: 80 minutes of speech, and past that an even sample of it
SPOKEN = 0.7  # the share of a slice that must be speech...
TALKED_OVER = 0.4  # ...and the probability of overlap that it must stay under, to say whose voice it is
LEAST_SAID = 1.5  # seconds that make a person
SHORTEST_STRETCH = 0.75  # seconds
STRETCHES = 4  # kept of each person


class Stretch(NamedTuple):
    """Part of one window, in which one person speaks alone."""

    merit: float
    first: int  # hops from the start of the recording
    last: int
    wave: Wave


@dataclass(frozen=True)
class Attendee:
    voice: Vector
    spans: NDArray[np.intp]  # the first hop of each turn, and the one after its last
    stretches: list[Stretch]  # the cleanest first


def _listen(backbone: Backbone, window: Window) -> Record:
    """Enrolled with the window itself, the network says whether anyone speaks, and whether two do."""
    start, sound = window

    def itself(_: Embeddings) -> Enrollment:
        return Enrollment((backbone.encode(sound),), ())

    estimate = silence(window) if is_still(sound) else backbone.separate(sound, itself)._replace(wave=sound)
    return Record(start, estimate, estimate.heard[:0])


def listen(backbone: Backbone, windows: Iterable[Window], ledger: Ledger) -> None:
    """The ledger gets the recording's own sound in the place of an estimate."""
    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        for record in pool.map(partial(_listen, backbone), windows, buffersize=2 * IN_FLIGHT):
            ledger.keep(record)


def _with_speech(ledger: Ledger) -> Iterator[Record]:
    return (record for record in ledger if len(record.estimate.heard) and record.estimate.speaking.max() > 0.5)


def _voices(ledger: Ledger, count: int | None) -> Track | None:
    stride = -(-sum(1 for _ in _with_speech(ledger)) // MOST_WINDOWS) or 1
    slices, rows, covered = [], [], 0.0
    for start, (_, speaking, overlap, _, heard), _ in islice(_with_speech(ledger), 0, None, stride):
        length = len(speaking) / len(heard)
        for i, speaker in enumerate(heard):
            hops, middle = slice(int(i * length), int((i + 1) * length) + 1), start // HOP + (i + 0.5) * length
            if speaking[hops].mean() > SPOKEN and middle > covered:
                slices.append(speaker)
                rows.append((middle / length, overlap[hops].mean(), length * HOP / RATE))
        covered = start // HOP + len(speaking)
    if not slices:
        return None
    places, overlaps, seconds = np.array(rows).T
    # Where people always talk over each other, the least crowded moments have to do.
    lone = overlaps <= max(TALKED_OVER, float(np.quantile(overlaps, 0.3)))
    chosen, places = np.stack(slices)[lone], places[lone].astype(np.intp)
    new = first_hearings(chosen, places)
    return centres_of(chosen[new], cluster(chosen[new], places[new], LEAST_SAID / seconds.mean(), count))


def _stretches(record: Record, voices: Track) -> Iterator[tuple[int, Stretch]]:
    """Each is worth more for being long, unlike anyone else, and free of other voices and noise."""
    wave, speaking, overlap, noise, heard = record.estimate
    likeness, offset = likeness_in(heard, voices, len(speaking)), record.start // HOP
    nearest, overlap = likeness.argmax(0), mean_around(overlap, 0.15)
    second, best = np.sort(np.vstack([likeness, 0 * speaking]), 0)[-2:]
    merit = speaking * np.maximum(best - second / 2, 0) * (1 - overlap) ** 2 * (1 - noise / 4)
    audible = mean_around(speaking, 0.25) > 0.5
    for person in np.unique(nearest).tolist():
        for ceiling, worth in ((0.5, 1), (np.inf, 1e-3)):  # speech that is talked over serves only if there is no other
            spans = spans_of((nearest == person) & audible & (overlap < ceiling)).tolist()
            if spans := [(a, b) for a, b in spans if speaking[a:b].sum() >= hops_in(SHORTEST_STRETCH)]:
                total, a, b = max((worth * float(merit[a:b].sum()), a, b) for a, b in spans)
                yield person, Stretch(total, offset + a, offset + b, wave[a * HOP : b * HOP])
                break


def _cleanest(ledger: Ledger, voices: Track) -> list[list[Stretch]]:
    kept: list[list[Stretch]] = [[] for _ in voices]
    for record in _with_speech(ledger):
        for person, stretch in _stretches(record, voices):
            kept[person] = heapq.nlargest(STRETCHES, [*kept[person], stretch], key=lambda stretch: stretch.merit)
    return [[stretch for stretch in own if stretch.merit >= own[0].merit / 4] for own in kept]


def _claims(record: Record, voices: Track) -> Claims:
    _, speaking, overlap, _, heard = record.estimate
    likeness = likeness_in(heard, voices, len(speaking))
    return Claims(record.start // HOP, likeness, np.broadcast_to(speaking, likeness.shape), overlap)


def attendees(ledger: Ledger, count: int | None = None) -> list[Attendee]:
    """Of a ledger that `listen` filled, in the order in which they first speak. `count` is how many, if known."""
    if (voices := _voices(ledger, count)) is None:
        return []
    cleanest = _cleanest(ledger, voices)
    if not len(voices := voices[[bool(own) for own in cleanest]]):
        return []
    floor = share_out(_claims(record, voices) for record in ledger)
    found = map(Attendee, voices, map(spans_of, floor), filter(None, cleanest))
    return sorted((person for person in found if len(person.spans)), key=lambda person: person.spans[0, 0])
