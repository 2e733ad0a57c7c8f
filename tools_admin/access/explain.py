"""Explaining why a user can or cannot call a tool, check by check."""

from collections import defaultdict

from django.utils.translation import gettext as _

from tools_admin.access import rights
from tools_admin.models import Source, Tool, User
from tools_admin.sources import identity

MOST_NAMED = 5


def why(user: User, tool: Tool) -> list[tuple[bool, str]]:
    """Each check that `rights` makes: whether it holds, and a sentence. All must hold."""
    return [
        (
            user.is_active,
            _("The account is active.") if user.is_active else _("The account is off."),
        ),
        (
            tool.enabled,
            _("The tool is switched on.") if tool.enabled else _("The tool is switched off."),
        ),
        grant(user, tool),
        *attributes(user, tool),
        *as_user(user, tool),
        *as_visitor(user, tool),
        agents(user, tool),
    ]


def grant(user: User, tool: Tool) -> tuple[bool, str]:
    if tool.denied_users.filter(pk=user.pk).exists():
        return False, _("It is denied to this user, which overrides any grant.")
    ways = [_("directly")] if tool.users.filter(pk=user.pk).exists() else []
    ways += [_("through the group %s") % group for group in tool.groups.filter(user=user)]
    if ways:
        return True, _("It is granted %s.") % ", ".join(ways)
    return False, _("It is granted neither to this user nor to any of their groups.")


def attributes(user: User, tool: Tool) -> list[tuple[bool, str]]:
    return [
        (True, _("They have %s, which it is bound to.") % origin)
        if user.fact(origin) is not None
        else (False, _("They lack %s, which it is bound to.") % origin)
        for origin in dict.fromkeys(tool.live.definition.bound.values())
    ]


def as_user(user: User, tool: Tool) -> list[tuple[bool, str]]:
    source = tool.live.source
    return source_needs(user, source) if source else []


def source_needs(user: User, source: Source) -> list[tuple[bool, str]]:
    """The checks of `identity.can_act_as`."""
    connection, checks = source.connection, []
    if user.is_visitor and connection.acts_as_user:
        return [(False, _("%s acts as its user, and nobody knows who a visitor is.") % source)]
    for origin in identity.origins(connection):
        if holds := identity.can_send(connection, user, origin):
            sentence = _("They have %(origin)s, which %(source)s knows its users by.")
        elif user.fact(origin) is None:
            sentence = _("They lack %(origin)s, which %(source)s knows its users by.")
        else:
            sentence = _(
                "Their %(origin)s cannot go to %(source)s in a header, which takes up to "
                "1,000 characters of plain ASCII on one line, with no space at either end."
            )
        checks.append((holds, sentence % {"origin": origin, "source": source}))
    return checks


def as_visitor(user: User, tool: Tool) -> list[tuple[bool, str]]:
    rule = _("A visitor has only reads with no bound argument.")
    return [(rights.suits_visitors(tool.live.definition), rule)] if user.is_visitor else []


def agents(user: User, tool: Tool) -> tuple[bool, str]:
    names = []
    for agent in rights.agents_for(user):
        definition = agent.live.definition
        if needed := definition.after.get(str(tool.pk)):
            words = {"agent": agent, "tool": Tool.objects.get(pk=needed)}
            names.append(_("%(agent)s (after %(tool)s has succeeded)") % words)
        elif str(tool.pk) in definition.tools:
            names.append(agent.name)
    if names:
        return True, _("It is in an agent that they have: %s.") % ", ".join(names)
    return False, _("It is in no agent that they have.")


def missing_attributes(user: User) -> list[str]:
    """A warning for each attribute whose lack keeps tools of their agents from the user."""
    offered = {key for agent in rights.agents_for(user) for key in agent.live.definition.tools}
    needing = defaultdict(list)
    for tool in rights.granted_tools(user).select_related("published__source").defer("upstream"):
        if str(tool.pk) in offered:
            source = tool.live.source
            of_source = identity.origins(source.connection) if source else []
            for origin in {*tool.live.definition.bound.values(), *of_source}:
                if user.fact(origin) is None:
                    needing[origin.removeprefix("user.")].append(tool.name)
    sentence = _(
        "%(user)s has no %(attribute)s, and will not get the tools that need it: %(tools)s."
    )
    return [
        sentence % {"user": user, "attribute": attribute, "tools": some_of(names)}
        for attribute, names in sorted(needing.items())
    ]


def some_of(names: list[str]) -> str:
    rest = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" (+{rest})" if rest > 0 else "")
