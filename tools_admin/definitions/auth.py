"""The ways in which a source can be told who is calling."""

import operator
from typing import Annotated, Literal

from pydantic import Field

from tools_admin.definitions.base import Strict


class Bearer(Strict):
    type: Literal["bearer"]
    token: str


class Header(Strict):
    type: Literal["header"]
    name: str
    value: str


class Basic(Strict):
    type: Literal["basic"]
    username: str
    password: str


class OAuth2(Strict):
    """The client-credentials grant."""

    type: Literal["oauth2"]
    token_url: str
    client_id: str
    client_secret: str
    scope: str = ""
    # The API that the token is for, under either name. They are written only when set.
    audience: Annotated[str, Field(exclude_if=operator.not_)] = ""
    resource: Annotated[str, Field(exclude_if=operator.not_)] = ""


class SignedUser(Strict):
    """A JWT of our own for each call, which says who asked."""

    type: Literal["signed_user"]
    audience: str
    attributes: list[str] = []


class OAuth2User(Strict):
    """Each person connects their own account. An MCP server can be asked for what is left out."""

    type: Literal["oauth2_user"]
    authorize_url: str = ""
    token_url: str = ""
    client_id: str = ""
    client_secret: str = ""
    scope: str = ""
    # Where tokens are revoked when a person disconnects, and the provider's name for itself.
    revoke_url: Annotated[str, Field(exclude_if=operator.not_)] = ""
    issuer: Annotated[str, Field(exclude_if=operator.not_)] = ""


class UserToken(Strict):
    """Each person enters a token of their own. `help` tells them where to get one."""

    type: Literal["user_token"]
    help: str = ""
    # The header that carries it, and the word before it. With neither, "Authorization: Bearer".
    header: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]*$", exclude_if=operator.not_)] = ""
    scheme: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]*$", exclude_if=operator.not_)] = ""

    @property
    def header_name(self) -> str:
        return self.header or "Authorization"

    def header_value(self, token: str) -> str:
        usual = "Bearer" if self.header_name.lower() == "authorization" else ""
        return f"{self.scheme or usual} {token}".lstrip()


Auth = Annotated[
    Bearer | Header | Basic | OAuth2 | SignedUser | OAuth2User | UserToken,
    Field(discriminator="type"),
]
# With these, a person has to connect before any call is made for them.
PERSONAL = (OAuth2User, UserToken)
# With these, the credential itself says who the user is.
AS_USER = (SignedUser, *PERSONAL)
SECRET_FIELD = {
    "bearer": "token",
    "header": "value",
    "basic": "password",
    "oauth2": "client_secret",
    "oauth2_user": "client_secret",
}


def secret_field(auth: Auth | None) -> str:
    """Empty if it has none. Some services take their key as the user name, with no password."""
    if isinstance(auth, Basic) and not auth.password:
        return "username"
    return SECRET_FIELD.get(auth.type, "") if auth else ""
