"""Checking the JWT with which a website says who someone is.

Each refusal is for the integrator, and says what to change.
"""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jwt
from cryptography.fernet import InvalidToken
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _

from agentsite.websites import provider_keys
from audit.lib.text import as_text, storable, to_json
from chat.exceptions import Refused
from tools_admin.definitions.website import TOKEN_SECRETS, WebsiteSettings
from tools_admin.models import Website

LONGEST_TOKEN = 16_384
LONGEST_SUBJECT, LONGEST_NAME, LONGEST_EMAIL, LONGEST_ATTRIBUTE = 255, 150, 254, 1000
LONGEST_LIFE = 3600
# By how many seconds the website's clock may be ahead of ours.
SKEW = 30
ASYMMETRIC = [f"{kind}{bits}" for kind in ["RS", "PS", "ES"] for bits in [256, 384, 512]]
ASYMMETRIC += ["EdDSA"]
# What programs write for a user who is not there. All such users would share one account.
NOBODY = {"", "none", "null", "nil", "undefined", "anonymoususer", "[object object]"}
# `sub` may be a number, and `exp` is checked with no leeway, since the session ends with it.
CHECKS: Any = {f"verify_{claim}": False for claim in ["sub", "exp", "iat", "jti"]}
CHECKS |= {"require": ["sub", "exp"], "enforce_minimum_key_length": True}

Claims = dict[str, Any]


class Refusal(Refused):
    """Why no session was opened."""

    status = 401


def verify(website: Website, token: str) -> Claims:
    """The token's claims, with `sub` as text. Call it outside a transaction: it may fetch keys."""
    check_is_on(website)
    if len(token) > LONGEST_TOKEN:
        raise Refusal(_("The token is longer than %d characters.") % LONGEST_TOKEN)
    settings = website.settings
    claims = signed_claims(website, settings, storable(token).strip())
    check_expiry(claims["exp"])
    attributes_in(claims, settings)
    return claims | {"sub": subject_in(claims)}


def check_is_on(website: Website) -> None:
    if not website.enabled:
        raise Refusal(_("This website is switched off."))


def signed_claims(website: Website, settings: WebsiteSettings, token: str) -> Claims:
    audience, issuer = settings.audience or website.name, settings.issuer or None
    allowed = ASYMMETRIC if settings.jwks_url else ["HS256"]
    try:
        header = jwt.get_unverified_header(token)
        if header.get("alg") not in allowed:
            problem = _("The token's algorithm is %(found)s, and this website takes %(wanted)s.")
            found = to_json(header.get("alg"))[:20]
            raise Refusal(problem % {"found": found, "wanted": ", ".join(allowed)})
        keys = public_keys(settings.jwks_url, header) if settings.jwks_url else secrets_of(website)
        for key in keys:
            with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError):
                return jwt.decode(
                    token, key, allowed, CHECKS, audience=audience, issuer=issuer, leeway=SKEW
                )
    except jwt.MissingRequiredClaimError as error:
        raise Refusal(_("The token lacks the claim “%s”.") % error.claim) from None
    except jwt.InvalidAudienceError:
        raise Refusal(_("The token's audience (“aud”) must be “%s”.") % audience) from None
    except jwt.InvalidIssuerError:
        raise Refusal(_("The token's issuer (“iss”) must be “%s”.") % issuer) from None
    except jwt.ImmatureSignatureError:
        raise Refusal(_("The token is not valid yet (“nbf”). Check the clocks.")) from None
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError):
        raise Refusal(_("This is not a well-formed JWT. Send the token alone.")) from None
    raise Refusal(_("The token's signature is wrong: it was not made with this website's key."))


def secrets_of(website: Website) -> list[str]:
    try:
        secrets = website.settings.secrets(website.read_values())
    except InvalidToken:
        raise Refusal(_("This website's secret cannot be decrypted here. Set it again.")) from None
    return [secrets[key] for key in TOKEN_SECRETS if key in secrets]


def public_keys(url: str, header: dict[str, Any]) -> Iterator[jwt.PyJWK]:
    """Those of the provider's keys that the token names and that suit its algorithm."""
    try:
        keys = provider_keys.called(url, header.get("kid"))
    except provider_keys.NoKeys as error:
        raise Refusal(_("Cannot get the keys at jwks_url: %s.") % error) from None
    if not keys:
        raise Refusal(_("No key at jwks_url has the token's “kid”."))
    for key in keys:
        if key.get("alg", header["alg"]) == header["alg"]:
            with suppress(jwt.PyJWTError, ValueError, TypeError):
                yield jwt.PyJWK(key, header["alg"])


def check_expiry(expiry: Any) -> None:
    now = time.time()
    if type(expiry) not in (int, float):
        raise Refusal(_("The token's expiry (“exp”) must be a number of seconds since 1970."))
    if not expiry > now:
        raise Refusal(_("The token has expired (“exp”). Sign a new one, or check the clocks."))
    if expiry > now + LONGEST_LIFE + SKEW:
        raise Refusal(
            _(
                "The token's expiry (“exp”) is more than an hour ahead. "
                "Give it in seconds, not milliseconds, and at most an hour from now."
            )
        )


def subject_in(claims: Claims) -> str:
    subject = str(claims["sub"]) if type(claims["sub"]) in (str, int) else ""
    is_plain = subject.isprintable() and len(subject) <= LONGEST_SUBJECT
    if not is_plain or subject.strip().lower() in NOBODY:
        problem = _(
            "The token's “sub” must be the id of a user who is signed in: "
            "a whole number, or text of at most %d characters."
        )
        raise Refusal(problem % LONGEST_SUBJECT)
    return subject


def attributes_in(claims: Claims, settings: WebsiteSettings) -> dict[str, str]:
    """A name is only shown, so it is tidied. Tools act on the rest, so that is exact or refused."""
    name = claims["name"] if isinstance(claims.get("name"), str) else ""
    found = {"name": " ".join(storable(name).split())[:LONGEST_NAME]}
    for key in settings.attributes:
        if key in {"name", "email"} or (value := claims.get(key)) is None:
            continue
        found[key] = text = as_text(value)
        is_line = "".join(storable(text).splitlines()) == text and len(text) <= LONGEST_ATTRIBUTE
        is_no_number = isinstance(value, float) and not math.isfinite(value)
        if isinstance(value, list | dict) or is_no_number or not is_line:
            problem = _(
                "The claim “%(claim)s” must be a number, true, false, "
                "or a line of at most %(most)d characters."
            )
            raise Refusal(problem % {"claim": key, "most": LONGEST_ATTRIBUTE})
    return {key: text for key, text in found.items() if text}


def email_in(claims: Claims) -> str:
    """Nothing, if it is not an address or the token says that it is not verified."""
    email = storable(as_text(claims.get("email", "")))
    try:
        validate_email(email)
    except ValidationError:
        return ""
    is_verified = claims.get("email_verified", True) in (True, "true")
    return email if is_verified and len(email) <= LONGEST_EMAIL else ""


def vouches_for_email(claims: Claims) -> bool:
    """Mail goes only to an address that the website says is verified. Silence is not enough."""
    return bool(email_in(claims)) and "email_verified" in claims
