"""What a failed exchange proves about its call, and how to say why it failed."""

import re

import httpx2
from django.utils.translation import gettext_noop
from mcp import MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from audit.lib.text import storable
from tools_admin import error_texts
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import InDoubt, NotStarted, TryAgain, Unavailable
from tools_admin.sources import credentials, statuses
from tools_admin.sources.answers import excerpt, quoted
from tools_admin.sources.mcp import resources
from tools_admin.sources.mcp.exchange import Exchange

# None of these proves that a tool did not run, since a tool can raise any of them after writing.
# The other codes also stand for a crash, or for an exchange that broke off.
REFUSING_CODES = {
    types.METHOD_NOT_FOUND,
    types.INVALID_PARAMS,
    types.HEADER_MISMATCH,
    types.MISSING_REQUIRED_CLIENT_CAPABILITY,
    types.UNSUPPORTED_PROTOCOL_VERSION,
    types.URL_ELICITATION_REQUIRED,
    resources.NOT_FOUND,
}
STDERR_LENGTH = 2000
PASSWORD_IN_ADDRESS = re.compile(r"(://[^\s/:@]*:)[^\s/]+@")
TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def of_call(error: Exception, exchange: Exchange, definition: Definition) -> Exception:
    if isinstance(error, InDoubt):
        return error
    if not exchange.is_sent:
        return never_sent(error, exchange)
    # The text of a server's error is often a stack trace, which is no use to the model.
    in_doubt = InDoubt(
        gettext_noop("The MCP server did not say how the call ended."), cause(error, exchange)
    )
    if exchange.is_under_way and not definition.is_read:
        return in_doubt
    if isinstance(error, Unavailable | TryAgain):  # Headers could not be made for it.
        return error
    status, code = exchange.wire.status, error.code if isinstance(error, MCPError) else None
    # Servers also give these statuses to errors that are raised inside a tool.
    may_be_the_tools = status == 400 or (status, code) == (404, types.METHOD_NOT_FOUND)
    is_refused = statuses.changed_nothing(status, is_read=definition.is_read)
    if is_refused and not may_be_the_tools:
        if status in statuses.NO_USE_RETRYING:
            return Unavailable(cause(error, exchange))
        return TryAgain(error_texts.MCP_REFUSED % {"status": status})
    is_servers_word = is_refused or status < 300
    if is_servers_word and code in REFUSING_CODES and definition.errors_change_nothing:
        reason = quoted(str(error), definition.keep, exchange.secrets)
        return TryAgain(gettext_noop("The MCP server refused the call.") + reason)
    return in_doubt


def never_sent(error: Exception, exchange: Exchange) -> Exception:
    if isinstance(error, Unavailable | TryAgain):
        return error
    link = exchange.session.link
    if exchange.wire is not link.handshake or not exchange.session.connection.command:
        return Unavailable(cause(error, exchange))
    reason = cause(error, exchange)
    if isinstance(error, ConnectionClosedError):
        reason = gettext_noop("The MCP server's program ended before it was ready.")
        if link.exit_status is not None:
            reason = error_texts.MCP_EXITED % {"status": link.exit_status}
    return NotStarted(reason, end_of_stderr(exchange))


def end_of_stderr(exchange: Exchange) -> str:
    """A program that fails often prints its settings, so all of `env` counts as secret here."""
    session = exchange.session
    text = TERMINAL_CODES.sub("", session.link.stderr.decode(errors="replace"))
    secrets = [*exchange.secrets, *session.connection.env.values()]
    secrets += [line.strip() for secret in secrets for line in secret.splitlines()]
    text = PASSWORD_IN_ADDRESS.sub(rf"\1{credentials.HIDDEN}@", credentials.hide(text, secrets))
    end = storable(text).strip()[-STDERR_LENGTH:]
    return end and f"The end of its stderr:\n{end}"


def cause(error: Exception, exchange: Exchange) -> str:
    """Never quotes the address or the command, either of which may hold a secret."""
    wire = exchange.wire
    if wire.overflow is not None:
        return gettext_noop("The MCP server's answer is too long.")
    if wire.status in statuses.NO_USE_RETRYING:
        return statuses.NO_USE_RETRYING[wire.status]
    if 300 <= wire.status < 400:
        return error_texts.MCP_REDIRECTED % {"status": wire.status}
    said = excerpt(str(error), exchange.secrets)
    match error:
        case Unavailable():
            return str(error)
        case TimeoutError():
            return gettext_noop("The MCP server did not answer in time.")
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return error_texts.MCP_UNREACHABLE % {"cause": said or "timed out"}
        case OSError():
            return error_texts.MCP_NOT_STARTED % {"cause": error.strerror}
        case MCPError() if wire.status >= 400:
            return error_texts.MCP_ANSWERED % {"status": wire.status, "said": said}
        case MCPError(code=types.PARSE_ERROR):
            # The SDK's message quotes fragments, in which a secret could not be recognised.
            return gettext_noop(
                "The MCP server's answer cannot be read. It must be JSON-RPC in UTF-8."
            )
        case MCPError():
            return error_texts.MCP_FAILED % {"said": said}
    return error_texts.MCP_BROKE_OFF % {"cause": type(error).__name__}
