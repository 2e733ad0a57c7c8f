"""How much of each request repeats the start of the one before, over a 100-turn conversation.

.venv/bin/pytest -s tests/benchmarks/shared_prefix.py
"""

import random
from itertools import pairwise

import pytest

from tests.support.prefix import share_repeated
from tests.support.scripted import calls, say


@pytest.mark.parametrize("window", [8192, 32_768, 128_000])
def test_shared_prefix(world, settings, window):
    settings.AGENTSITE_CONTEXT_WINDOW, settings.AGENTSITE_MESSAGES_PER_MINUTE = window, 1000
    chance = random.Random(0)

    def text(least, most):
        return " ".join(f"w{chance.randrange(999):03}" for _ in range(chance.randint(least, most)))

    world.service.answer = lambda request: {"order": text(40, 400)}
    for number in range(100):
        look = [calls(("get_order", {"order_id": f"A-{number}"}))] if number % 3 else []
        world.turn(*look, say(text(20, 120)), text=text(5, 40))
    bodies = world.model.bodies
    cuts = sum(len(after) < len(before) for before, after in pairwise(bodies))
    share = share_repeated(bodies)
    print(f"\nwindow {window}: {len(bodies)} requests, {cuts} cuts, {share:.1%} repeated")
    assert max(map(len, bodies)) < window * 3
