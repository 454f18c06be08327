"""`earmark live` at work: a source, a stream and a sink, and a word when the machine is too slow for them."""

import os
import stat
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from numpy.typing import NDArray

from earmark.audio.pcm import read_pcm, write_pcm
from earmark.audio.soundcard import Loudspeaker, Microphone
from earmark.audio.spectrum import RATE, Wave
from earmark.cli.options import extraction_choices
from earmark.cli.wording import duration, printable
from earmark.errors import EarmarkError
from earmark.stream import DELAY, Stream

STDIN, STDOUT = 0, 1
SPELL = 5.0  # seconds of sound, or of work, over which the machine's speed is judged
EASIER = 0.4  # seconds: more delay than this saves the bundled model no work


def _say(line: str) -> None:
    with suppress(BrokenPipeError):
        print(printable(line), file=sys.stderr)


@dataclass
class Stopwatch:
    """Compares the time that the work takes with the length of the sound."""

    delay: float
    heard: float = 0  # seconds of sound in all
    _sound: float = 0  # in this spell
    _work: float = 0
    _told: bool = False

    def add(self, sound: float, work: float) -> None:
        self.heard, self._sound, self._work = self.heard + sound, self._sound + sound, self._work + work
        if max(self._sound, self._work) < SPELL or not self._sound:
            return
        load, self._sound, self._work = self._work / self._sound, 0, 0
        if load > 1 and not self._told:
            self._told, cure = True, f"try --delay {EASIER}" if self.delay < EASIER - 0.1 else "use a faster machine"
            _say(
                f"This machine is too slow to keep up: each second of sound takes it {load:.1f} s, so live sound will "
                f"lag or have gaps. Close other programs, or {cure}."
            )


def _is_pipe(name: str | None, descriptor: int) -> bool:
    """A terminal and the null device are both character devices."""
    if name == "-" and os.isatty(descriptor):
        raise EarmarkError("a terminal cannot carry sound; connect - to a pipe or a file")
    return name == "-" if name is not None else not stat.S_ISCHR(os.fstat(descriptor).st_mode)


def _carry(stream: Stream, blocks: Iterator[NDArray[Any]], write: Callable[[Wave], None], watch: Stopwatch) -> None:
    def give(voice: Wave) -> None:
        if len(voice):
            write(voice.reshape(-1, stream.channels))

    for block in blocks:
        began = time.perf_counter()
        voice = stream.push(block)
        watch.add(len(block) / stream.sample_rate, time.perf_counter() - began)
        give(voice)
    give(stream.flush())


@contextmanager
def _ending(stream: Stream, memory: str | None, watch: Stopwatch) -> Iterator[None]:
    """Whatever ends it, even an unplugged device, what has been learned is saved."""
    failure = None
    with nullcontext() if memory is None else stream.saving_memory(memory):
        try:
            with suppress(KeyboardInterrupt, BrokenPipeError):  # the usual ways
                yield
        except (EarmarkError, OSError) as error:
            if not watch.heard:
                raise
            failure = error
    if failure:
        raise failure


def listen(options: Namespace) -> None:
    microphone = None if _is_pipe(options.input, STDIN) else Microphone(options.input)
    speaker = None if _is_pipe(options.output, STDOUT) else Loudspeaker(options.output)
    usual = microphone.rate if microphone and speaker else RATE
    rate, channels = usual if options.rate is None else options.rate, options.channels
    stream = Stream(
        options.voice,
        rate,
        channels=channels,
        delay=DELAY if options.delay is None else options.delay,
        memory=options.memory,
        **extraction_choices(options),
    )
    watch, piped = Stopwatch(stream.delay), f"a pipe ({options.format})"
    with _ending(stream, options.save_memory, watch), ExitStack() as running:
        write: Callable[[Wave], None] = partial(write_pcm, STDOUT, options.format)
        blocks = read_pcm(STDIN, options.format, channels)
        if speaker:
            write = running.enter_context(speaker.playing(rate, channels, patient=not microphone))
        if microphone:
            blocks = running.enter_context(microphone.recording(rate, channels))
        route = f"from {microphone.name if microphone else piped} to {speaker.name if speaker else piped}"
        _say(f"Listening, {route}, at {rate} Hz with {stream.delay:.2f} s of delay. Ctrl-C ends it.")
        _carry(stream, blocks, write, watch)
    skipped = microphone and microphone.skipped
    _say(f"Heard {duration(watch.heard)}" + (f", and skipped {duration(skipped)} to keep up." if skipped else "."))
