"""What both entry points know of a request, and how they find a call and wait for it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _

from agentsite.accounts import tokens
from agentsite.accounts.oauth import addresses
from agentsite.server import shutdown
from agentsite.server.api_handler import in_thread
from chat.actions import gateway
from chat.calls import repeats
from chat.exceptions import Forbidden, NotFound
from chat.models import Attachment, Call
from tools_admin.models import User

# How long one request is held, unless it asks otherwise. Clients and proxies give up after 60.
USUAL_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 20, 50
# For each user, in each web process. Any further request is answered without waiting.
MOST_WAITS = 50

waits: Counter[int] = Counter()


@dataclass(frozen=True)
class Visit:
    """`agent_name` is the one agent that it is confined to, by its address or by its token."""

    caller: tokens.Caller
    via: Literal["mcp", "api"]
    agent_name: str | None

    @property
    def user(self) -> User:
        return self.caller.user

    def check_agent(self, name: str) -> None:
        if not self.caller.is_for(name):
            raise gateway.no_such_agent()

    def call(self, agent_name: str, tool: str, arguments: str, key: str = "") -> Call:
        self.check_agent(agent_name)
        client = gateway.Client(self.caller.client_id, self.caller.client_name, self.via)
        return gateway.call(self.user, client, agent_name, tool, arguments, key)

    def get(self, call_id: UUID | str) -> Call:
        try:
            key = UUID(str(call_id))
        except ValueError:
            raise NotFound(_("There is no such call.")) from None
        call = gateway.get(self.user, key)
        if not self.has_agent(call.conversation.agent_id):
            raise NotFound(_("There is no such call."))
        return call

    def has_agent(self, agent_id: int) -> bool:
        """Names would not do, since an address can have one that the agent had before."""
        return not self.agent_name or gateway.agent_for(self.user, self.agent_name).pk == agent_id

    def file(self, call_id: UUID | str, file_id: UUID) -> Attachment:
        if not (found := self.get(call_id).attachments.filter(pk=file_id).first()):
            raise NotFound(_("There is no such file."))
        return found

    async def wait(
        self, call: Call, seconds: float, until: Callable[[Call], bool] = gateway.is_at_rest
    ) -> Call:
        """As `gateway.wait`, but a server that is stopping answers early."""
        user = self.user
        if until(call) or not seconds or waits[user.pk] >= MOST_WAITS:
            return call
        waits[user.pk] += 1
        try:
            call = await gateway.wait(
                user, call, seconds, lambda now: until(now) or shutdown.refusing_requests.is_set()
            )
        finally:
            waits[user.pk] -= 1
            if not waits[user.pk]:
                del waits[user.pk]
        if await in_thread(self.caller.is_revoked):
            raise Forbidden(_("The token stopped working while this request waited."))
        return call

    async def wait_for_news(self, call: Call, seconds: float) -> Call:
        """Until it is over or in doubt, or its user has something new to do."""

        def has_news(now: Call) -> bool:
            needs_telling = now.status == Call.Status.UNKNOWN or gateway.outcome(now).link
            return gateway.is_over(now) or bool(needs_telling and now.state != call.state)

        return await self.wait(call, seconds, has_news)


def token_in(request: HttpRequest) -> str:
    scheme, _space, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def unauthorized(request: HttpRequest, agent_name: str | None) -> HttpResponse:
    had_token = bool(token_in(request))
    challenge = addresses.challenge(request.get_host(), agent_name, had_token=had_token)
    detail = _("This address needs a working token of scope “tools”.")
    return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": challenge})


def warning_for(call: Call) -> dict[str, str]:
    """For a client that has lost an answer and sent the call again, a way back to the first."""
    earlier = repeats.earlier_change(call) if call.status == Call.Status.WAITING else None
    if not (
        earlier and earlier.via and earlier.conversation.agent_id == call.conversation.agent_id
    ):
        return {}
    return {
        "warning": f"This may repeat the call {earlier.pk}, whose status is "
        f"{earlier.public_status}. If you meant that one, ask for its outcome, and tell the user "
        "that this one is not needed."
    }


def files_of(call: Call) -> list[Attachment]:
    """Those that its tool has returned."""
    return list(call.attachments.all()) if may_have_files(call) else []


def may_have_files(call: Call) -> bool:
    return call.status == Call.Status.DONE and call.conversation.has_attachments
