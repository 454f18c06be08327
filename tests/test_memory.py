"""The memory against the paper's equations, written out the slow way."""

import numpy as np
import pytest
from fakes import entry

from earmark import EarmarkError, Settings
from earmark.extraction.memory import Memory


def random_entries(rng, count):
    return tuple(entry(rng.normal(size=8), rng.normal(size=4)) for _ in range(count))


@pytest.mark.parametrize("seed", range(20))
def test_recall_is_the_sample_then_the_nearest_by_speaker_and_by_emotion(seed):
    rng = np.random.default_rng(seed)
    k, (sample, mixture, *entries) = int(rng.integers(1, 6)), random_entries(rng, rng.integers(2, 20))
    recalled = Memory((sample,), Settings(k=k), tuple(entries)).recall(mixture.embeddings)
    nearest = (sorted(entries, key=lambda e: -e.embeddings[i] @ mixture.embeddings[i])[:k] for i in (0, 1))
    assert recalled.samples == (sample,)
    assert sorted(map(id, recalled.memories)) == sorted(map(id, set().union(*nearest)))


@pytest.mark.parametrize("seed", range(20))
def test_a_full_memory_drops_the_entry_most_like_the_others(seed):
    rng = np.random.default_rng(seed)
    alpha, (sample, new, *entries) = rng.uniform(0, 3), random_entries(rng, rng.integers(5, 20))

    def redundancy(a):
        pairs = [(a.embeddings, b.embeddings) for b in entries if b is not a]
        return np.mean([x.speaker @ y.speaker + alpha * x.emotion @ y.emotion for x, y in pairs])

    after = Memory((sample,), Settings(alpha=alpha, capacity=len(entries)), tuple(entries)).admit(new)
    assert set(after.entries) == {*entries, new} - {max(entries, key=redundancy)}
    assert after.samples == (sample,)


def test_the_gate_bridges_from_one_mood_to_the_next():
    calm, raised, shouting = entry((1, 0)), entry((1, 1)), entry((0, 1))
    memory = Memory((calm,), Settings(tau=0.6))
    assert memory.offer(shouting).entries == ()
    assert memory.offer(raised).offer(shouting).entries == (raised, shouting)


@pytest.mark.parametrize("settings", [Settings(tau=1), Settings(capacity=0)])
def test_these_settings_learn_nothing(settings):
    assert Memory((entry((1, 0)),), settings).offer(entry((1, 0))).entries == ()


@pytest.mark.parametrize("bad", [{"k": 0}, {"k": 1.5}, {"tau": float("nan")}, {"alpha": -1}, {"capacity": 10**6}])
def test_a_setting_out_of_range_is_named(bad):
    with pytest.raises(EarmarkError, match=f"^{next(iter(bad))} must be"):
        Settings(**bad)
