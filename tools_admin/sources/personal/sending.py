"""The token that a request carries for a person."""

from tools_admin.definitions.connection import Access
from tools_admin.exceptions import NotConnected, Unavailable
from tools_admin.lib import threads
from tools_admin.models import Credential
from tools_admin.sources.personal import store


def token_for(access: Access) -> str:
    if not (caller := access.caller):
        raise Unavailable("This service can be asked only on behalf of a person.")
    row = Credential.objects.filter(user=caller.user, source=caller.source).first()
    threads.release_connection()
    if not (tokens := row and store.usable_tokens(row, access.connection)):
        raise NotConnected("The user has not connected their account for this service.")
    return tokens.access_token
