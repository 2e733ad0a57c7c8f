"""What a website is: where it may show the chat, how it vouches for people, and how that looks."""

from typing import Annotated

from pydantic import Field

from tools_admin.definitions.base import Strict


class WebsiteSettings(Strict):
    origins: list[str]
    secret: str = ""
    # It is accepted too, so that the secret can be changed with no downtime.
    previous_secret: str = ""
    jwks_url: str = ""
    issuer: str = ""
    audience: str = ""
    attributes: list[str] = []
    visitors: bool = False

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
