"""Bytes from disk: as text, and as a fingerprint."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from rateplan.errors import InputError
from rateplan.parallel import in_parallel

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_TEXT_BYTES = 200_000_000


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read `path` into a message."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}). Check the file.") from None


def encoding_of(content: bytes, name: str) -> str:
    """The first of UTF-8, UTF-16 and Windows text that the bytes can be."""
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=10)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{name}: this is not text, or it has NUL characters. Save it as UTF-8 text.")
    return match.encoding


def read_text(path: Path) -> str:
    """A whole text file, without a byte-order mark and with plain line ends."""
    with reading(path), path.open("rb") as file:
        content = file.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise InputError(f"{path.name}: over the limit of {MAX_TEXT_BYTES // 10**6} MB. Is it the right file?")
    text = content.decode(encoding_of(content, path.name))
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def files_in(folder: Path) -> list[Path]:
    """The files at any depth, in order."""
    return sorted(path for path in folder.rglob("*") if path.is_file())


def fingerprint(path: Path) -> str:
    """The SHA-256 of a file, or of the names and contents in a folder."""
    if path.is_dir():
        lines = [f"{fingerprint(file)} {file.relative_to(path).as_posix()}\n" for file in files_in(path)]
        return hashlib.sha256("".join(lines).encode()).hexdigest()
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprints(paths: Iterable[Path]) -> dict[Path, str]:
    """Each path's, taken once and in threads."""
    distinct = list(dict.fromkeys(paths))
    return dict(zip(distinct, in_parallel(fingerprint, distinct), strict=True))
