"""Lint for tools: faults of design that make a model choose the wrong one or fill it in badly."""

from collections.abc import Iterator, Mapping, Sequence

from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lint import arguments, descriptions, lookups, similar_tools, too_broad
from tools_admin.lint.finding import Finding

__all__ = ["Finding", "of_catalog", "of_tool"]


def of_tool(definition: Definition, others: Sequence[Definition]) -> list[Finding]:
    """What is wrong with one tool, errors first. `others` may hold its own published version."""
    others = [other for other in others if other.name != definition.name]
    tiny = similar_tools.tiny_tools([definition, *others])
    named = {other.name: other for other in others}
    findings = [
        *of_tool_alone(definition),
        *lookups.unusable(definition, named),
        *lookups.suggestions(definition, named),
        *similar_tools.near_duplicate(definition, map(similar_tools.profile_of, others)),
        *(finding for finding in tiny if finding.subject == definition.name),
    ]
    return sorted(findings, key=lambda finding: not finding.is_error)


def of_catalog(
    definitions: Sequence[Definition], agents: Mapping[str, Sequence[str]]
) -> list[Finding]:
    """All findings, tool by tool and then agent by agent. A shared fault is reported once."""
    profiles = [similar_tools.profile_of(definition) for definition in definitions]
    tiny = {finding.subject: finding for finding in similar_tools.tiny_tools(definitions)}
    named = {definition.name: definition for definition in definitions}
    findings: list[Finding] = []
    for definition, earlier in zip(
        definitions, similar_tools.worth_comparing(profiles), strict=True
    ):
        findings += of_tool_alone(definition)
        findings += lookups.unusable(definition, named)
        findings += similar_tools.near_duplicate(definition, earlier)
        if definition.name in tiny:
            findings.append(tiny[definition.name])
    for agent, tools in agents.items():
        findings += similar_tools.too_many_tools(agent, tools)
        findings += lookups.left_out(agent, tools, named)
    return findings


def of_tool_alone(definition: Definition) -> Iterator[Finding]:
    yield from descriptions.vague_name(definition)
    yield from too_broad.does_anything(definition)
    yield from too_broad.open_identity(definition)
    yield from descriptions.missing_guidance(definition)
    yield from arguments.unclear_arguments(definition)
    yield from too_broad.no_paging(definition)
