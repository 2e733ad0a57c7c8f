"""Our own words for why a call was not done, and putting them into the reader's language.

An error is stored in English, as the model and the log get it, and translated when it is shown.
A fixed sentence only needs `gettext_noop` where it is raised. One that has values in it is listed
here, so that it can be recognised again.
"""

import re

from django.utils.translation import gettext, gettext_noop

PATTERNS: dict[str, re.Pattern[str]] = {}
# Either may follow a sentence.
IT_SAID = gettext_noop("It said: %s")
REASON_LEFT_OUT = gettext_noop(
    "Its reason is left out, because only certain fields may be passed on."
)


def template(sentence: str) -> str:
    pattern = re.sub(r"%\\\((\w+)\\\)s", r"(?P<\1>.*?)", re.escape(sentence))
    PATTERNS[sentence] = re.compile(pattern, re.DOTALL)
    return sentence


def translated(error: str) -> str:
    """What a tool or a service wrote itself stays as it is."""
    own, has_quote, said = error.partition(f" {IT_SAID % ''}")
    if has_quote:
        return f"{sentence_translated(own)} {gettext(IT_SAID) % said}"
    if (own := error.removesuffix(f" {REASON_LEFT_OUT}")) != error:
        return f"{sentence_translated(own)} {gettext(REASON_LEFT_OUT)}"
    return sentence_translated(error)


def sentence_translated(sentence: str) -> str:
    for wording, pattern in PATTERNS.items():
        if found := pattern.fullmatch(sentence):
            return gettext(wording) % found.groupdict()
    return sentence and gettext(sentence)


TIMED_OUT = template(gettext_noop("The tool did not answer within %(seconds)s seconds."))
HTTP_FAILED = template(gettext_noop("The service answered with HTTP %(status)s."))
HTTP_REFUSED = template(gettext_noop("The service refused the request (HTTP %(status)s)."))
NO_TOKEN = template(gettext_noop("The service's token endpoint gave no token (%(cause)s)."))
OTHER_OPERATION = template(
    gettext_noop(
        "With its slashes, a value of %(names)s would be the address of another operation."
    )
)
SAYS_WHO = template(gettext_noop("%(name)s says who the user is, so an argument cannot set it."))
NEEDED_FOR_ADDRESS = template(gettext_noop("%(name)s is needed for the address."))
BAD_PATH_VALUE = template(
    gettext_noop("%(name)s cannot be empty, nor have . or .. or nothing between slashes.")
)
BAD_HEADER_VALUE = template(
    gettext_noop("%(name)s is sent as a header, so it must be one line of plain ASCII.")
)
POSES_AS_ANOTHER = template(gettext_noop("The argument %(name)s cannot set %(field)s."))
NO_MATCH = template(
    gettext_noop("%(name)s: does not match the pattern that the tool's code asks for")
)
ROUNDED = template(
    gettext_noop("%(name)s has more digits than this tool can take: it would be rounded.")
)
TOO_MANY_QUESTIONS = template(
    gettext_noop("The tool stopped to ask for input more than %(most)s times.")
)
MCP_MANY_PAGES = template(
    gettext_noop("The MCP server's list of tools has more than %(most)s pages.")
)
MCP_MANY_TOOLS = template(gettext_noop("The MCP server lists more than %(most)s tools."))
MCP_REFUSED = template(gettext_noop("The MCP server refused the call (HTTP %(status)s)."))
MCP_EXITED = template(
    gettext_noop("The MCP server's program ended before it was ready (exit status %(status)s).")
)
MCP_REDIRECTED = template(
    gettext_noop("The MCP server's redirect (HTTP %(status)s) was not followed.")
)
MCP_UNREACHABLE = template(gettext_noop("The MCP server cannot be reached (%(cause)s)."))
MCP_NOT_STARTED = template(gettext_noop("The MCP server's program cannot be started (%(cause)s)."))
MCP_ANSWERED = template(gettext_noop("The MCP server answered with HTTP %(status)s: %(said)s"))
MCP_FAILED = template(gettext_noop("The exchange with the MCP server failed: %(said)s"))
MCP_BROKE_OFF = template(gettext_noop("The exchange with the MCP server failed (%(cause)s)."))
FILE_PAGES = template(gettext_noop("That file has %(total)s pages."))
RESULT_PAGES = template(gettext_noop("That result has %(total)s pages."))
HELD_BACK = template(
    gettext_noop("Not run, because %(name)s came first and its status is %(status)s.")
)
CONNECTION_DECLINED = template(
    gettext_noop("The user chose not to connect their account at %(source)s.")
)
CONNECTION_PASSED_OVER = template(
    gettext_noop("The user wrote again instead of connecting their account at %(source)s.")
)
CONNECTION_GONE = template(gettext_noop("Accounts at %(source)s can no longer be connected."))
CONNECTION_EXPIRED = template(
    gettext_noop("The user did not connect their account at %(source)s in time.")
)
LOCKED_TOOL = template(gettext_noop("%(name)s can be used only after %(first)s has succeeded."))
NO_SUCH_TOOL = template(gettext_noop("There is no tool called %(name)s."))
CONVERSATION_FULL = template(
    gettext_noop("A conversation can have at most %(most)s files. Start a new one.")
)
NETWORK_FULL = template(
    gettext_noop(
        "Visitors from your network can keep at most %(most)s MB of files. Sign in on this website."
    )
)
USER_FULL = template(
    gettext_noop("You can keep at most %(most)s MB of files. Delete a conversation that has some.")
)
