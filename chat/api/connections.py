"""The API's operations on the caller's own accounts at sources."""

from typing import Any

from ninja import Router, Status

from audit.lib.text import storable
from chat.actions import connections
from chat.api import content
from chat.api.shapes import Connections, PersonalToken
from tools_admin.models import Source

router = Router(tags=["Connections"])


@router.get("/connections", response=Connections, exclude_unset=True)
def list_connections(request: Any) -> Any:
    """The sources that the caller has connected an account at, or could."""
    return {
        "items": [
            {
                "source": one.source.name,
                "connected": one.works,
                "connected_at": one.connected_at and one.connected_at.isoformat(),
            }
            | ({"connect": content.how_to_connect(one.source)} if one.can_connect else {})
            for one in connections.listed(request.auth)
        ]
    }


@router.put("/connections/{path:source}", response={204: None})
def give_token(request: Any, source: str, body: PersonalToken) -> Any:
    """Keeps the caller's personal token for a `user_token` source. Waiting calls carry on."""
    found = connections.connectable(request.auth, named(source))
    connections.give_token(request.auth, found, body.token)
    return Status(204, None)


@router.delete("/connections/{path:source}", response={204: None})
def disconnect(request: Any, source: str) -> Any:
    """Forgets the caller's credential for the source, if there is one."""
    connections.disconnect(request.auth, request.auth, named(source))
    return Status(204, None)


def named(name: str) -> Source | None:
    return Source.objects.filter(name=storable(name)).first()
