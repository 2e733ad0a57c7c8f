"""A run as JUnit XML, for a CI server."""

from xml.etree import ElementTree

from audit.lib.text import to_json, without_control_codes
from chat.scenarios.report import Report, Row


def xml_of(results: Report) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name="agentsite", tests=str(len(results.rows))
    )
    for row in sorted(results.rows, key=lambda row: row.scenario.pk):
        add_case(suite, row)
    for kind in ["failure", "error"]:
        suite.set(f"{kind}s", str(len(suite.findall(f"testcase/{kind}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)


def add_case(suite: ElementTree.Element, row: Row) -> None:
    tally = row.sides[-1]
    case = ElementTree.SubElement(
        suite,
        "testcase",
        classname=str(row.scenario.agent or "own tools"),
        name=without_control_codes(row.scenario.name),
        time=f"{sum(one.seconds for one in tally.attempts):.3f}",
    )
    if tally.passed_every_time:
        return
    fault = tally.fault
    problem = fault.why_not if fault else "Cancelled."
    message = f"Passed {tally.passed} of {len(tally.attempts)}. {problem}"
    kind = "failure" if tally.having("failed") else "error"
    detail = ElementTree.SubElement(
        case, kind, message=without_control_codes(message), type=tally.verdict
    )
    detail.text = without_control_codes(to_json(fault.trace if fault else [], indent=2))
