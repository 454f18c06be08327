"""Draw the README's picture from the demo: python docs/picture.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import earmark
from earmark.assets import DEMO
from earmark.audio.reading import open_recording, read
from earmark.audio.spectrum import HOP, RATE, padded, stft

recording, truth = (read(open_recording(DEMO / f"{name}.flac"))[0] for name in ("recording", "truth"))
waves = {
    "Before: a second voice joins at 2 s": recording,
    "After: earmark extract": earmark.extract(recording, DEMO / "sample.flac", RATE).audio,
    "The speaker's own track, which Earmark never hears": truth,
}
figure = Figure((9, 4.6), layout="constrained")
for axes, (title, wave) in zip(figure.subplots(3, sharex=True), waves.items(), strict=True):
    decibels = 20 * np.log10(np.abs(stft(padded(wave, HOP))[:, :160]).T + 1e-9)
    axes.imshow(decibels, "magma", vmin=-58, vmax=-8, aspect="auto", origin="lower", extent=(0, len(wave) / RATE, 0, 5))
    axes.set_title(title, loc="left", fontsize=10)
    axes.set_ylabel("kHz")
axes.set_xlabel("seconds")
figure.savefig(Path(__file__).with_name("before-after.jpg"), dpi=130, pil_kwargs={"quality": 85})
