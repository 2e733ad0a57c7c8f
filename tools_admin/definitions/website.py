"""What a website is: where it may show the chat, how it vouches for people, and how that looks."""

import ipaddress
import re
from base64 import b64decode
from collections.abc import Mapping
from typing import Annotated, Self

import httpx2
from django.utils.translation import gettext
from pydantic import Field

from tools_admin.definitions.base import Strict
from tools_admin.definitions.connection import VARIABLE, parse_address, variable_name
from tools_admin.exceptions import CatalogError

VISITORS = "visitors"
TOKEN_SECRETS = ["secret", "previous_secret"]
SECRETS = [*TOKEN_SECRETS, "webhook_secret"]
SHORTEST_SECRET = 32
# Another tool's way to write a variable. Taken as it is, it would be a secret that anyone can read.
PLACEHOLDER = re.compile(r"\$[A-Z_][A-Z\d_]*|\$\{.*\}|\$\(.*\)|\{\{.*\}\}")
LARGEST_LOGO = 32_768
# What a file of each type has near its start.
IMAGE_MARKS = {
    "png": rb"\x89PNG\r\n",
    "jpeg": rb"\xff\xd8\xff",
    "webp": rb"RIFF....WEBP",
    "svg+xml": rb".*?<svg\b",
}
Address = Annotated[str, Field(max_length=2000)]
Limit = Annotated[int, Field(ge=1, le=10**12)]


class WebsiteSettings(Strict):
    origins: Annotated[list[Address], Field(max_length=50)]
    secret: str = ""
    # It is accepted too, so that the secret can be changed with no downtime.
    previous_secret: str = ""
    jwks_url: Address = ""
    issuer: Address = ""
    audience: Address = ""
    attributes: Annotated[list[str], Field(max_length=50)] = []
    visitors: bool = False
    # The first two are for one network address, and the third for all visitors together.
    new_visitors_per_hour: Limit = 20
    visitor_messages_per_hour: Limit = 60
    visitor_tokens_per_day: Limit = 1_000_000
    # The page that mail sends its people to. "{conversation}" in it stands for an id.
    chat_url: Address = ""
    webhook_url: Address = ""
    webhook_secret: str = ""

    title: Annotated[str, Field(max_length=100)] = ""
    # A `data:` address of a small image, so that a page fetches nothing from another host.
    logo: str = ""
    color: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] = "#0f766e"
    greeting: Annotated[str, Field(max_length=500)] = ""

    @property
    def ink(self) -> str:
        """Black or white, whichever has more contrast with the colour. It is at least 4.5 to 1."""
        channels = [value / 255 for value in bytes.fromhex(self.color[1:])]
        red, green, blue = (
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels
        )
        luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue
        return "#000000" if (luminance + 0.05) / 0.05 > 1.05 / (luminance + 0.05) else "#ffffff"

    @property
    def chat_page(self) -> str:
        return self.chat_url or next((f"{origin}/" for origin in self.origins), "")

    def variables(self) -> list[str]:
        return [name for key in SECRETS for name in VARIABLE.findall(getattr(self, key))]

    def secrets(self, values: Mapping[str, str]) -> dict[str, str]:
        """Those that are set, by their keys, with each ${NAME} filled in."""
        written = {key: text for key in SECRETS if (text := getattr(self, key))}
        return {
            key: VARIABLE.sub(lambda name: values[name[1]], text) for key, text in written.items()
        }

    def by_reference(self, website: str) -> tuple[Self, dict[str, str]]:
        """Move each secret that was written out into a variable of its own."""
        references, values = {}, {}
        for key in SECRETS:
            if (text := getattr(self, key)) and not VARIABLE.search(text):
                name = variable_name(website, key, "website")
                while name in self.variables():
                    name += "_"
                references[key], values[name] = f"${{{name}}}", text.strip()
        return self.model_copy(update=references), values


def checked(written: WebsiteSettings) -> WebsiteSettings:
    """With its origins as a browser sends them. Raise `CatalogError` for what cannot work."""
    if bool(written.secret) == bool(written.jwks_url):
        raise CatalogError(gettext("secret: give either a secret, or jwks_url and issuer"))
    if written.jwks_url:
        secure_address("jwks_url", written.jwks_url)
        if not written.issuer:
            raise CatalogError(gettext("issuer: it is required with jwks_url"))
        if written.previous_secret:
            raise CatalogError(gettext("previous_secret: it goes only with a secret"))
    for name in written.attributes:
        if not re.fullmatch(r"[\w-]{1,64}", name) or name in {"id", "username"}:
            problem = gettext("attributes: “%s” cannot be the name of an attribute")
            raise CatalogError(problem % name)
    if written.logo:
        check_logo(written.logo)
    for key in ["chat_url", "webhook_url"]:
        if address := getattr(written, key):
            secure_address(key, address)
    if written.webhook_url and not written.webhook_secret:
        raise CatalogError(gettext("webhook_secret: it is required with webhook_url"))
    origins = list(dict.fromkeys(map(as_origin, written.origins)))
    webhook_secret = written.webhook_url and written.webhook_secret
    return written.model_copy(update={"origins": origins, "webhook_secret": webhook_secret})


def check_secret(key: str, secret: str) -> None:
    import jwt  # It is slow to import.

    if PLACEHOLDER.fullmatch(secret):
        problem = gettext("%s: this looks like a variable; in a file, write one as ${NAME}")
        raise CatalogError(problem % key)
    if len(secret.encode()) < SHORTEST_SECRET:
        problem = gettext(
            "%(key)s: it needs at least %(least)d bytes; `openssl rand -hex 32` makes one"
        )
        raise CatalogError(problem % {"key": key, "least": SHORTEST_SECRET})
    try:
        jwt.encode({}, secret, "HS256")
    except jwt.InvalidKeyError:
        problem = gettext("%s: this is one of a pair of keys; for those, use jwks_url")
        raise CatalogError(problem % key) from None


def as_origin(written: str) -> str:
    """Nothing but a host's own characters gets through, since origins go into headers."""
    place = f"origins: {written}"
    if not re.fullmatch(r"(?i)https?://([\w.-]+|\[[\da-f:.]+\])(:\d+)?/?", written.strip()):
        problem = gettext("%s: write it as https://HOST or https://HOST:PORT, with no path or *")
        raise CatalogError(problem % place)
    url = secure_address(place, written.strip())
    host = url.raw_host.decode()
    host = f"[{ipaddress.ip_address(host)}]" if ":" in host else host
    is_usual = url.port in {None, 443 if url.scheme == "https" else 80}
    return f"{url.scheme}://{host}" + ("" if is_usual else f":{url.port}")


def secure_address(place: str, address: str) -> httpx2.URL:
    try:
        url = parse_address(address)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if not url.host or url.userinfo:
        raise CatalogError(gettext("%s: this is not an address") % place)
    if url.scheme != "https" and not (url.scheme == "http" and is_loopback(url.host)):
        raise CatalogError(gettext("%s: use https://, unless the host is localhost") % place)
    return url


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.rpartition(".")[2] == "localhost"


def check_logo(address: str) -> None:
    """An SVG file can hold scripts, so a logo is only ever shown in <img>, where none runs."""
    kind, _, data = address.removeprefix("data:image/").partition(";base64,")
    try:
        image = b64decode(data, validate=True)
    except ValueError:
        image = b""
    is_known = address.startswith("data:") and kind in IMAGE_MARKS
    if not (is_known and re.match(IMAGE_MARKS[kind], image, re.DOTALL)):
        raise CatalogError(
            gettext("logo: give a PNG, JPEG, WebP or SVG image, as in data:image/png;base64,…")
        )
    if len(image) > LARGEST_LOGO:
        raise CatalogError(gettext("logo: it can have at most %d kB") % (LARGEST_LOGO // 1024))
