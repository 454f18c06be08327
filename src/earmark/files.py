"""Writing files so that each is whole or not there, and never in the place of an input."""

import io
import os
import platform
import secrets
import zlib
from collections.abc import Buffer, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from earmark.errors import EarmarkError


@contextmanager
def blaming(path: Path, kind: type[Any] = OSError) -> Iterator[None]:
    """Names the output in errors of that kind, which must have a `strerror`."""
    try:
        yield
    except kind as error:
        raise EarmarkError(f"cannot write {path}: {error.strerror}") from error


class _Draft(io.FileIO):
    """Several are often open at once, so each says which output a full disk has stopped."""

    def __init__(self, draft: Path, path: Path) -> None:
        super().__init__(draft, "r+")
        self._path = path

    def write(self, data: Buffer) -> int:
        with blaming(self._path):
            return super().write(data)


def _has_ended(process: int) -> bool:
    if os.name == "nt":  # there, a file that is still open cannot be removed
        return True
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


def _new_draft(real: Path) -> Path:
    """A name beside the file. Drafts of it that killed processes on this machine left are cleared away."""
    stem = f".earmark-{zlib.crc32(os.fsencode(platform.node() + real.name)):08x}"
    for earlier in real.parent.glob(f"{stem}-*-*.part"):
        with suppress(OSError, OverflowError, ValueError):
            if _has_ended(int(earlier.name.split("-")[2])):
                earlier.unlink()
    return real.with_name(f"{stem}-{os.getpid()}-{secrets.token_hex(4)}.part")


@contextmanager
def _drafting(path: Path, private: bool) -> Iterator[BinaryIO]:
    real = path.resolve()
    if real.exists() and not real.is_file():
        raise EarmarkError(f"cannot write {path}: it is not an ordinary file")
    draft = _new_draft(real)
    with blaming(path):
        draft.touch(0o600 if private else 0o666, exist_ok=False)
    try:
        with io.BufferedRandom(_Draft(draft, path)) as file:
            if real.exists():
                draft.chmod(real.stat().st_mode)
            yield file
        with blaming(path):
            draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, *, private: bool = False, together: ExitStack | None = None) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only if the block ends without an error.

    Files that belong `together` wait for that outer block to end, so that if one cannot be finished, none appears.
    """
    with ExitStack() as alone:
        file = (together or alone).enter_context(_drafting(path, private))
        yield file
        with blaming(path):
            file.flush()
            os.fsync(file.fileno())


def by_suffix[T](path: Path, choices: Mapping[str, T]) -> T:
    if (choice := choices.get(path.suffix.lower())) is None:
        raise EarmarkError(f"cannot write {path}: the name must end in one of {', '.join(choices)}")
    return choice


def suffix_of(format: str, choices: Collection[str]) -> str:
    """For a format's name as users type it: flac, FLAC or .flac."""
    if (suffix := "." + format.lower().lstrip(".")) not in choices:
        raise EarmarkError(f"the format must be one of {', '.join(choice[1:] for choice in choices)}, not {format!r}")
    return suffix


def _identity(path: Path) -> Hashable:
    """The same for every name of one file. Many disks ignore case, so for a file yet to be made this does too."""
    real = os.path.realpath(path)  # first, as in writing: `missing/../a` cannot be opened, yet would replace `a`
    with suppress(OSError):
        if (status := Path(real).stat()).st_ino:  # some network drives have no numbers
            return status.st_dev, status.st_ino
    return real.casefold()


def keep_apart(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    taken = dict.fromkeys(map(_identity, inputs), "an input")
    for output in outputs:
        if (identity := _identity(output)) in taken:
            raise EarmarkError(f"cannot write {output}: it is also {taken[identity]}")
        taken[identity] = "another output"


def paths_of(*sources: object) -> list[Path]:
    """The files behind those that are paths or open files."""
    names = (getattr(source, "name", None) if hasattr(source, "read") else source for source in sources)
    return [Path(name).absolute() for name in names if isinstance(name, str | os.PathLike)]
