"""Any channels at any rate down to the one 16 kHz channel that networks hear, and a voice back up again.

Both directions only pick and pad bins, since a bin means the same frequency at every rate.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from earmark.audio.spectrum import HOP, Array, Spectrum, Wave, hop_at, istft, stft
from earmark.audio.windows import Window, cut, join

TOP_BAND = slice(HOP // 2, HOP - 16)  # 4 to 7.5 kHz: what the network keeps here decides what is kept above 8 kHz


def _with_bins(spectrum: Spectrum, bins: int) -> Spectrum:
    """The same sound at another rate."""
    other = np.zeros((*spectrum.shape[:-1], bins), np.complex64)
    other[..., : spectrum.shape[-1]] = spectrum[..., :bins] * (bins / spectrum.shape[-1]) ** 0.5
    return other


def _downmix(spectra: Spectrum) -> Spectrum:
    """A mean in which each channel is turned by its own angle, so that no voice cancels, even if right = -left."""
    turns = np.exp(1j * np.pi * np.arange(len(spectra)) / len(spectra))
    weights = (turns / turns.sum()).astype(np.complex64)
    mixed: Spectrum = (spectra * weights[:, None, None]).sum(0)
    return mixed


def narrow(channels: Wave, hop: int) -> Wave:
    """(channels, n * hop) samples to (n * HOP,)."""
    if hop == HOP and len(channels) == 1:
        return channels.reshape(-1)
    wave: Wave = istft(_downmix(_with_bins(stft(channels, hop), HOP)))
    return wave


def narrow_blocks(blocks: Iterable[Wave], rate: int) -> Iterator[Wave]:
    """`narrow`, for a stream of any length."""
    hop = hop_at(rate)
    windows = cut(blocks, 640 * hop, 632 * hop, hop)
    return join(Window(start // hop * HOP, narrow(channels, hop)) for start, channels in windows)


def _power(spectrum: Spectrum) -> Wave:
    return spectrum.real**2 + spectrum.imag**2


def _paths(spectra: Spectrum, voice: Spectrum, others: Spectrum) -> tuple[Spectrum, Spectrum]:
    """How the voice and the others each reach every channel: least squares for each bin, over the window.

    It is drawn slightly towards one path for both, which is the answer when either is silent.
    """
    vv, oo, vo = _power(voice).sum(0), _power(others).sum(0), (others * voice.conj()).sum(0)
    xv, xo = ((spectra * part.conj()).sum(1) for part in (voice, others))
    pull: Array = 1e-3 * (vv + oo) + 1e-12
    shared = (xv + xo) / (_power(voice + others).sum(0) + 1e-12)
    vv, oo, xv, xo = vv + pull, oo + pull, xv + pull * shared, xo + pull * shared
    determinant = vv * oo - _power(vo)
    return ((xv * oo - xo * vo) / determinant)[:, None], ((xo * vv - xv * vo.conj()) / determinant)[:, None]


def widen(voice: Wave, channels: Wave, hop: int) -> Wave:
    """The part of `channels` that is `voice`, which was taken out of `narrow(channels, hop)`.

    Each channel gets the voice as it arrives there, and the voice's share of whatever the
    narrow signal does not explain: the room's diffuse echo, and everything above 8 kHz.
    """
    if hop == HOP and len(channels) == 1:
        return voice[None]
    scale = np.abs(channels).max() + 1e-12
    spectra, low = stft(channels / scale, hop), min(hop, HOP)
    mine = stft(voice / scale)[:, :low] * (hop / HOP) ** 0.5
    others = _downmix(spectra[..., :low]) - mine
    my_power, all_power = _power(mine), _power(mine) + _power(others) + 1e-12
    if len(channels) == 1:
        spectra[0, :, :low] = mine
    else:
        to_mine, to_others = _paths(spectra[..., :low], mine, others)
        unexplained = spectra[..., :low] - to_mine * mine - to_others * others
        spectra[..., :low] = to_mine * mine + my_power / all_power * unexplained
    if hop > HOP:
        spectra[..., low:] *= my_power[:, TOP_BAND].sum(1, keepdims=True) / all_power[:, TOP_BAND].sum(1, keepdims=True)
    wave: Wave = istft(spectra) * scale
    return wave
