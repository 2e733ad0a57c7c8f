"""Reading the environment and the data folder, for the settings."""

import base64
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import platformdirs
from django.core.exceptions import ImproperlyConfigured

# Keys that this process made itself, and that nothing can have been written with yet.
new_keys: set[Path] = set()
IMAGE_TYPES = {
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".webp": "image/webp",
}


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def names(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def origins(name: str) -> list[str]:
    listed = [one.lower().removesuffix("/") for one in names(name)]
    if not all(re.fullmatch(r"https?://[\w.:\[\]-]+", one) for one in listed):
        raise ImproperlyConfigured(f"{name} must look like https://HOST, http://HOST:PORT.")
    return listed


def number(name: str, default: float) -> float:
    with suppress(ValueError):
        if 0 < (value := float(text(name) or default)) < 1e9:
            return value
    raise ImproperlyConfigured(f"{name} must be a number above zero, not “{text(name)}”.")


def count(name: str, default: int) -> int:
    return max(1, int(number(name, default)))


def price(name: str) -> str:
    if not re.fullmatch(r"([0-9]{1,6}(\.[0-9]{1,6})?)?", text(name)):
        raise ImproperlyConfigured(f"{name} must be a price such as 0.02, not “{text(name)}”.")
    return text(name)


def choice(name: str, choices: list[str], default: str) -> str:
    if (value := text(name).lower() or default) not in choices:
        raise ImproperlyConfigured(f"{name} must be {' or '.join(choices)}, not “{text(name)}”.")
    return value


def time_zone(name: str) -> str:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(text(name) or "UTC").key
    raise ImproperlyConfigured(
        f"{name} must be a time zone such as Europe/Berlin, not “{text(name)}”."
    )


def token(name: str) -> str:
    if 0 < len(text(name)) < 16:
        raise ImproperlyConfigured(f"{name} must have at least 16 characters.")
    return text(name)


def address(name: str, schemes: list[str]) -> str:
    parts = urlsplit(text(name))
    if text(name) and not (parts.scheme in schemes and parts.hostname):
        raise ImproperlyConfigured(f"{name} must start with {':// or '.join(schemes)}://.")
    return text(name)


def line(name: str, default: str) -> str:
    """A short text that can go in a letter's subject."""
    if len(text(name)) > 100 or not text(name).isprintable():
        raise ImproperlyConfigured(f"{name} must be one line of at most 100 characters.")
    return text(name) or default


def image(name: str) -> Path | None:
    if not text(name):
        return None
    file = Path(text(name)).expanduser().resolve()
    if file.suffix.lower() not in IMAGE_TYPES:
        raise ImproperlyConfigured(f"{name} must be the path of an SVG, PNG, JPEG or WebP file.")
    if not (file.is_file() and os.access(file, os.R_OK)):
        raise ImproperlyConfigured(f"{name} names {file}, which is not a file that can be read.")
    if file.stat().st_size > 1_000_000:
        raise ImproperlyConfigured(f"{name} names {file}, which is larger than 1 MB.")
    return file


def folder(name: str) -> Path | None:
    if not text(name):
        return None
    if not (found := Path(text(name)).expanduser().resolve()).is_dir():
        raise ImproperlyConfigured(f"{name} names {found}, which is not a folder.")
    return found


def data_folder() -> Path:
    chosen = text("AGENTSITE_DATA_DIR") or platformdirs.user_data_dir("agentsite")
    folder = Path(chosen).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {folder} cannot be made: {error.strerror}."
        ) from None
    return folder


def key(path: Path, size: int = 32) -> str:
    """Read a key, making it first if need be. Of processes that start together, one wins."""
    if not path.exists():
        # A temporary file has mode 600, and a link to it appears whole or not at all.
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(base64.urlsafe_b64encode(secrets.token_bytes(size)))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
            new_keys.add(path)
    if not (value := path.read_text().strip()):
        raise ImproperlyConfigured(f"The key file {path} is empty; restore it from a backup.")
    return value
