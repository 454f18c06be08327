"""How many people are among some speaker embeddings, and whose each one is.

A cosine means something else for every encoder, room and microphone, so none is compared with a fixed number.
Two groups are judged against how alike each is to itself, between slices that share no sound.
"""

import numpy as np
from numpy.typing import NDArray

from earmark.audio.spectrum import Array
from earmark.extraction.backbone import Track

type Labels = NDArray[np.intp]

MOST_PEOPLE = 32
# Two groups are two people if their cosine falls short of their own...
BY_SHARE = 0.35  # ...by this share of their own,
BY_SCATTER = 0.35  # ...or by this share of their scatter, which a room that makes everyone alike leaves as it is.
SHARING = 5  # slices that are fewer than this many apart may share sound
PRIOR = 20  # pairs: the weight, in a small group's likeness to itself, of what is usual in the recording


def _sums(slices: Track, labels: Labels) -> Track:
    sums: Track = np.eye(labels.max() + 1, dtype=np.float32)[labels].T @ slices
    return sums


def centres_of(slices: Track, labels: Labels) -> Track:
    sums = _sums(slices, labels)
    centres: Track = sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-12)
    return centres


def _renumbered(labels: Labels) -> Labels:
    return np.unique(labels, return_inverse=True)[1]


def _settled(slices: Track, labels: Labels, fewest: int) -> Labels:
    """One step of k-means, unless it would leave too few groups."""
    moved = _renumbered((slices @ centres_of(slices, labels).T).argmax(1))
    return moved if moved.max() + 1 >= fewest else labels


def _scattered(slices: Track, groups: int) -> Labels:
    """Far more groups than people. Each starts from the slice that is least like the others' starts."""
    labels, nearest = np.zeros(len(slices), np.intp), slices @ slices[0]
    for group in range(1, groups):
        cosines = slices @ slices[nearest.argmin()]
        labels[cosines > nearest], nearest = group, np.maximum(cosines, nearest)
    return _renumbered(labels)


class _Pairs:
    """The mean cosine between any two groups, leaving out the pairs of slices that share sound."""

    def __init__(self, slices: Track, places: Labels) -> None:
        self._slices, self._near = slices, [(np.arange(len(slices)), np.arange(len(slices)), np.ones(len(slices)))]
        following: Array = np.zeros(0)
        for lag in range(1, min(SHARING + 1, len(slices))):
            cosines, apart = np.vecdot(slices[:-lag], slices[lag:]), places[lag:] - places[:-lag]
            rows = np.flatnonzero(apart < SHARING)
            self._near += [(rows, rows + lag, cosines[rows]), (rows + lag, rows, cosines[rows])]
            following = np.append(following, cosines[apart == SHARING])
        # A slice and the first that shares nothing with it are one person's more often than not.
        self._usual = float(np.quantile(following, 0.6)) if len(following) else 0.5

    def distances(self, labels: Labels) -> Array:
        """Between every two groups. Over 1, they are two people."""
        sums, sizes = _sums(self._slices, labels).astype(np.float64), np.bincount(labels)
        totals, counts = sums @ sums.T, np.outer(sizes, sizes)
        for first, second, cosines in self._near:
            np.subtract.at(totals, (labels[first], labels[second]), cosines)
            np.subtract.at(counts, (labels[first], labels[second]), 1)
        own = np.clip((totals.diagonal() + PRIOR * self._usual) / (counts.diagonal() + PRIOR), 0.01, 0.99)
        between = np.divide(totals, counts, out=np.ones_like(totals), where=counts > 0)
        within = (own[:, None] + own) / 2
        distances = (within - between) * np.maximum(1 / (BY_SHARE * within), 1 / (BY_SCATTER * (1 - within)))
        np.fill_diagonal(distances, np.inf)
        return distances


def first_hearings(slices: Track, places: Labels) -> Labels:
    """The rows that are not an earlier sound played again, which would be so like itself as to pass for a person.

    Only the same sound is as like a slice as its neighbour is, with whom it shares four fifths.
    """
    neighbours = np.vecdot(slices[:-1], slices[1:])[np.diff(places) == 1]
    same = np.quantile(neighbours, 0.25) if len(neighbours) else np.inf
    repeats = [
        ((slices[rows] @ slices[: rows[-1]].T > same) & (places[rows, None] - places[: rows[-1]] >= SHARING)).any(1)
        for rows in np.array_split(np.arange(len(slices)), len(slices) // 256 + 1)
    ]
    return np.flatnonzero(~np.concatenate(repeats))


def cluster(slices: Track, places: Labels, smallest: float, count: int | None = None) -> Labels:
    """A person's number for each slice.

    `places` counts slices from the start of the recording. A group of fewer than `smallest` is nobody of its own.
    With `count` there are that many people, if there are that many different slices.
    """
    fewest, pairs = count or 1, _Pairs(slices, places)
    labels = _scattered(slices, max(min(len(slices) // 6, 2 * MOST_PEOPLE), fewest))
    for _ in range(5):
        labels = _settled(slices, labels, fewest)
    while len(sizes := np.bincount(labels)) > fewest:
        distances = pairs.distances(labels)
        one, other = np.unravel_index(distances.argmin(), distances.shape)
        if distances[one, other] > 1:
            if sizes.min() < smallest:
                one, other = sizes.argmin(), distances[sizes.argmin()].argmin()
            elif len(sizes) <= (count or MOST_PEOPLE):
                break
        labels = _settled(slices, _renumbered(np.where(labels == one, other, labels)), fewest)
    return labels
