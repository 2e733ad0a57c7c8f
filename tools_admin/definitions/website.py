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
