"""A tool of the stored site. Its waiting request needs this signature to stay as it is."""

from agentsite.tools import tool


@tool(effect="irreversible")
def pay_out(amount: int) -> str:
    """Pays a sum out."""
    return f"Paid {amount}."
