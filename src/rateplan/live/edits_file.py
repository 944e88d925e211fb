"""The file of edits on disk. A save is all or nothing, and never replaces what its author has not seen."""

import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from rateplan.errors import InputError
from rateplan.files.text import read_text

LOCK_SECONDS = 10


class OutdatedError(InputError):
    """A change was asked for from a page that had not seen the latest edits."""

    def __init__(self) -> None:
        super().__init__(
            "The edits were changed elsewhere meanwhile, so this change was not made. "
            "The page now shows them. Make yours again if it still holds."
        )


def revision_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class EditsFile:
    path: Path

    @classmethod
    def beside(cls, spec: Path) -> "EditsFile":
        """`plan.review.yaml`, for `plan.yaml`."""
        return cls(spec.with_name(f"{spec.stem}.review.yaml"))

    def text(self) -> str:
        """Empty if there is no file yet."""
        return read_text(self.path) if self.path.exists() else ""

    def replace(self, earlier: str, text: str) -> None:
        """Save `text`, if the file still holds the `earlier` one. The lock keeps another server from coming between."""
        target = self.path.resolve()
        draft = target.with_name(f".{target.name}.draft")
        try:
            with FileLock(target.with_name(f".{target.name}.lock"), timeout=LOCK_SECONDS), ExitStack() as afterwards:
                afterwards.callback(draft.unlink, missing_ok=True)
                with draft.open("wb") as file:
                    file.write(text.encode())
                    file.flush()
                    os.fsync(file.fileno())
                if self.text() != earlier:
                    raise OutdatedError
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target)
        except OSError as error:
            raise InputError(
                f"{self.path.name} cannot be written ({error.strerror or error}), so this change was not made. "
                "The earlier ones are safe. Check the space and the permissions, and make it again."
            ) from None
