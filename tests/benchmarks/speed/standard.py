"""What the standard turn is, for Agentsite and its peers alike."""

INSTRUCTIONS = "You help with orders."
QUESTION = "standard"
ANSWER = "word " * 100
WARM_UP, TURNS = 5, 40


def earlier_messages(count):
    roles = ["user", "assistant"]
    return [
        {"role": roles[n % 2], "content": f"Message {n}. " + "word " * 20} for n in range(count)
    ]
