"""Following several people through one recording at once.

What needs no enrollment is done once a window, and the rest only for those who may be speaking in it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import cast

import numpy as np

from earmark.audio.activity import is_still, speaking
from earmark.audio.spectrum import HOP, Array
from earmark.audio.windows import Window
from earmark.extraction.backbone import Embeddings, Enrollment, Estimate, Track, Vector, direction, prepared
from earmark.extraction.floor import Claims, likeness_in, share_out
from earmark.extraction.hops import hops_in, mean_around
from earmark.extraction.ledger import Ledger, Record
from earmark.extraction.loop import IN_FLIGHT, Follower, Step, follow_together, silence
from earmark.extraction.memory import Memory
from earmark.extraction.verdict import Verdict, judge

CLOSE = 0.03  # the cosine by which someone may trail the likeliest voice and still be tried
CROWDED = 0.4  # the probability of overlap from which the runner-up is tried too
BRIEFEST = 0.15  # seconds in the running that are worth a try
BY_ESTIMATE = 1.0  # weights in a claim to the floor, against 1 for the mixture's likeness
BY_SPEAKING = 0.5


def _contenders(window: Window, estimate: Estimate, voices: Track) -> Array:
    likeness = likeness_in(estimate.heard, voices, len(estimate.overlap))
    ranked = np.sort(likeness, 0)
    bar = np.where(estimate.overlap > CROWDED, ranked[-2:][0], ranked[-1]) - CLOSE
    sounding = speaking(window.samples) | (estimate.speaking > 0.5) | (estimate.overlap > CROWDED)
    return ((likeness >= bar) & sounding).sum(1) >= hops_in(BRIEFEST)


def _claims(records: Sequence[Record], voices: Track) -> Claims:
    """A claim is stronger the more the mixture and the person's estimate sound like them."""
    start, (_, _, overlap, _, heard), _ = records[0]
    speaks, hops = np.stack([record.estimate.speaking for record in records]), len(overlap)
    own = np.vstack([likeness_in(r.speakers[1:], voices[i, None], hops) for i, r in enumerate(records)])
    strength = likeness_in(heard, voices, hops) + BY_ESTIMATE * own + BY_SPEAKING * speaks
    return Claims(start // HOP, strength, speaks, overlap)


def _halved(verdict: Verdict) -> Verdict:
    """At half precision it takes 1 MB an hour."""
    gain, alone = (cast(Vector, values.astype(np.float16)) for values in (verdict.gain, verdict.alone))
    return replace(verdict, gain=gain, alone=alone)


class Company:
    """`voices`, if given, are those of everyone in the recording. Otherwise strangers may speak too."""

    def __init__(self, followers: Sequence[Follower], ledgers: Sequence[Ledger], voices: Track | None = None) -> None:
        self.followers, self.ledgers, self._everyone = followers, ledgers, voices
        self._backbone = followers[0].backbone

    def _voices(self, memories: Iterable[Memory]) -> Track:
        if self._everyone is not None:
            return self._everyone
        groups = (filter(None, (memory.samples, memory.entries)) for memory in memories)
        return np.stack(
            [direction([direction([entry.embeddings.speaker for entry in group]) for group in own]) for own in groups]
        )

    def _separate(self, window: Window, memories: list[Memory]) -> list[Step]:
        if is_still(window.samples):
            return [Step(window.start, silence(window, memory), None, memory) for memory in memories]
        separate, voices, likeliest = prepared(self._backbone, window.samples), self._voices(memories), 0

        def recall(heard: Embeddings) -> Enrollment:
            nonlocal likeliest
            likeliest = int((voices @ heard.speaker).argmax())
            return memories[likeliest].recall(heard)

        first = separate(recall)  # it also tells where voices overlap
        absent = first._replace(wave=0 * first.wave, speaking=0 * first.speaking)
        steps = []
        for person, (memory, contends) in enumerate(zip(memories, _contenders(window, first, voices), strict=True)):
            estimate = first if person == likeliest else separate(memory.recall) if contends else absent
            step = self.followers[person].step(window, estimate, memory)
            nearest = int((voices @ step.entry.embeddings.speaker).argmax()) if step.entry else person
            steps.append(step._replace(disputed=nearest != person))
        return steps

    def _again(self, chances: list[tuple[int, Window, Memory]]) -> list[tuple[int, Step]]:
        separate = prepared(self._backbone, chances[0][1].samples)
        return [(i, self.followers[i].step(window, separate(memory.recall), memory)) for i, window, memory in chances]

    def listen(self, windows: Iterable[Window]) -> None:
        for steps in follow_together(self.followers, windows, self._separate):
            for ledger, step in zip(self.ledgers, steps, strict=True):
                ledger.add(step)
        chances = defaultdict(list)
        for person, follower in enumerate(self.followers):
            for window, memory in follower.second_chances():
                if len(self.ledgers[person][window.start].speakers):
                    chances[window.start].append((person, window, memory))
        with ThreadPoolExecutor(IN_FLIGHT) as pool:
            for again in pool.map(self._again, chances.values(), buffersize=IN_FLIGHT):
                for person, step in again:
                    self.ledgers[person].add(step)

    def verdicts(self) -> list[Verdict]:
        """Each person's own verdict says where they are alone and, if there may be strangers, where they are not."""
        pairs = zip(self.ledgers, self.followers, strict=True)
        apart = [_halved(judge(ledger, follower.census.cast())) for ledger, follower in pairs]
        voices = self._voices(follower.memory for follower in self.followers)

        def claims(records: Sequence[Record]) -> Claims:
            claims = _claims(records, voices)
            if self._everyone is not None:
                return claims
            hops = slice(claims.first, claims.first + len(claims.overlap))
            return claims._replace(speaking=claims.speaking * np.stack([verdict.gain[hops] for verdict in apart]))

        floor = share_out(map(claims, zip(*self.ledgers, strict=True)))
        uncrowded = 1 - mean_around(np.sum(floor, 0, np.int8) > 1, 0.1)
        return [_halved(Verdict.of(inside, own.alone * uncrowded)) for inside, own in zip(floor, apart, strict=True)]
