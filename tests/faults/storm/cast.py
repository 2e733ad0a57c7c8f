"""Who comes, by which door and with what. All of it follows from a visit's number."""

AGENT, STAFF = "support", ["staff-1", "staff-2"]
CUSTOMERS = ["customer-1", "customer-2", "customer-3"]
WEBSITE = "shop"
# Whose token of scope `tools` an outside agent has, in `Client.tokens`.
AGENTS_TOKEN = "outside agent"

ROUND = 9
# Of each round's visits, these are by the first customer's outside agent, and these by the widget.
OUTSIDE_VISITS, WIDGET_VISITS = {0: "mcp", 3: "api"}, {1, 5, 7}
WITH_A_FILE, WITH_A_HANDOFF = {1, 5}, {1, 7}
# Two of the website's people share this many rounds, since nobody may ask for staff very often.
ROUNDS_OF_A_PAIR = 4


def gateway_of(number):
    return OUTSIDE_VISITS.get(number % ROUND, "")


def is_in_the_widget(number):
    return number % ROUND in WIDGET_VISITS


def has_a_file(number):
    return number % ROUND in WITH_A_FILE


def has_a_handoff(number):
    return number % ROUND in WITH_A_HANDOFF


def customer_of(number):
    """Their username."""
    if is_in_the_widget(number):
        return f"{WEBSITE}:{number // (ROUND * ROUNDS_OF_A_PAIR) * 2 + number % 2}"
    return CUSTOMERS[number % len(CUSTOMERS)]


def visit_of(arguments):
    """The number of the visit that a call's ticket is from."""
    return int(arguments["ticket"].partition(".")[0])
