"""From estimates of scenes to figures with confidence intervals."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from earmark.audio.spectrum import Wave
from earmark.evaluation.metrics import si_sdr, si_sdri, suppression
from earmark.evaluation.scenes import Scene

type Scores = Mapping[str, list[float]]

SILENT = 30  # dB below the mixture
RESAMPLINGS = 1000
# Every figure, in the order in which they are shown.
LABELS = {
    "si_sdri": "SI-SDRi where talked over (dB)",
    "nsr": "NSR: spans made worse (%)",
    "si_sdric": "SI-SDRiC: the other spans (dB)",
    "whole_si_sdri": "SI-SDRi of the whole (dB)",
    "solo_si_sdr": "SI-SDR where alone (dB)",
    "others_down": "Others down (dB)",
    "lost": "Present but silenced (%)",
    "silent": "Absent and silent (%)",
}


class Figure(NamedTuple):
    mean: float
    low: float  # of the 95% interval
    high: float


def scores_of(scene: Scene, estimate: Wave) -> Scores:
    scores: dict[str, list[float]] = defaultdict(list)
    for start, end, kind in scene.spans:
        ours, mixture, target = (wave[start:end] for wave in (estimate, scene.mixture, scene.target))
        if kind == "others":
            scores["others_down"].append(suppression(ours, mixture))
        elif kind == "solo":
            scores["solo_si_sdr"].append(si_sdr(ours, target))
        else:
            scores["si_sdri"].append(gain := si_sdri(ours, mixture, target))
            scores["nsr"].append(100 * (gain < 0))
            scores["si_sdric"] += [gain] * (gain >= 0)
    silent = 100 * (suppression(estimate, scene.mixture) >= SILENT)
    if not scene.target.any():
        return scores | {"silent": [silent]}
    whole = si_sdri(estimate, scene.mixture, scene.target)
    return scores | {"lost": [silent], "whole_si_sdri": [whole]}


def summary(scenes: Iterable[Scores]) -> dict[str, Figure]:
    """Means over spans. The spans of a scene are alike, so the interval comes from resampling whole scenes."""
    scenes, rng, figures = list(scenes), np.random.default_rng(0), {}
    for name in LABELS:
        if values := [scores[name] for scores in scenes if scores.get(name)]:
            sums, counts = np.array([(sum(v), len(v)) for v in values]).T
            draws = (rng.integers(len(sums), size=len(sums)) for _ in range(RESAMPLINGS))
            interval = np.quantile([sums[draw].sum() / counts[draw].sum() for draw in draws], (0.025, 0.975))
            figures[name] = Figure(*np.round([sums.sum() / counts.sum(), *interval], 2).tolist())
    return figures
