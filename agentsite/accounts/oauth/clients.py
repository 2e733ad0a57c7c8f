"""What a client says of itself. None of it is verified, and no client has a secret.

Anyone may register anything, so a registration is not stored: the client's id spells it out.
Nothing can then be flooded or needs sweeping, and no client finds that its id has been forgotten.
"""

import re
from typing import Annotated
from urllib.parse import SplitResult, urlsplit

from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field, field_validator

from agentsite.accounts.config import LOOPBACK

REGISTERED = "agc_"
LONGEST_ID = 2000
LONGEST_NAME = 60
# With no fragment, and nothing that a browser and Python would read differently.
ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*:/[\w.~:/?\[\]@!$&'()*+,;=%-]{1,500}", re.ASCII)
# A browser deals with these itself, so they are no app's.
NOT_APPS = {"about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript"}
NOT_APPS |= {"intent", "view-source", "ws", "wss"}


class Unusable(Exception):
    """Why a client cannot be let in, in words for the person who is connecting it."""


class Client(BaseModel):
    client_name: str | None = None
    redirect_uris: Annotated[list[str], Field(min_length=1, max_length=20)]

    @field_validator("client_name")
    @classmethod
    def one_short_line(cls, name: str | None) -> str:
        visible = "".join(one if one.isprintable() else " " for one in name or "")
        return " ".join(visible.split())[:LONGEST_NAME].strip()

    @property
    def registered_id(self) -> str:
        return REGISTERED + urlsafe_base64_encode(self.model_dump_json().encode())

    def may_return_to(self, address: str) -> bool:
        listed = [comparable(one) for one in self.redirect_uris if is_usable(one)]
        return is_usable(address) and comparable(address) in listed


def registered(client_id: str) -> Client:
    try:
        if re.fullmatch(rf"{REGISTERED}[\w-]+", client_id, re.ASCII):
            spelled = urlsafe_base64_decode(client_id.removeprefix(REGISTERED))
            return Client.model_validate_json(spelled)
    except ValueError:
        pass
    raise Unusable(
        _("The client is not registered here. Remove this server from it, and add it again.")
    )


def parts_of(address: str) -> SplitResult | None:
    try:
        parts = urlsplit(address)
        is_sound = ADDRESS.fullmatch(address) and parts.port != 0
    except ValueError:
        return None
    return parts if is_sound and not {"@", "%"} & set(parts.netloc) else None


def is_usable(address: str) -> bool:
    """Whether a code may be sent there: over https, to the user's own machine, or to an app."""
    if not (parts := parts_of(address)):
        return False
    if parts.scheme == "http":
        return parts.hostname in LOOPBACK
    return bool(parts.hostname) if parts.scheme == "https" else parts.scheme not in NOT_APPS


def comparable(address: str) -> str | SplitResult:
    """A program on the user's machine listens on whichever port is free (RFC 8252)."""
    parts = urlsplit(address)
    return parts._replace(netloc=parts.hostname or "") if parts.scheme == "http" else address


def website_of(address: str) -> str:
    """The host that a usable address leads to, or nothing if it stays on the user's device."""
    parts = urlsplit(address)
    return parts.netloc if parts.scheme == "https" and parts.hostname not in LOOPBACK else ""


def place_of(address: str) -> str:
    """The part of a usable address that says who gets the code."""
    parts = urlsplit(address)
    return website_of(address) or f"{parts.scheme}://{parts.netloc}"
