import re
from typing import Any

from django.db import migrations, models

# The name that "Save as scenario" suggests, in each language.
SUGGESTED_NAME = re.compile(r"(?:Turn|Ход) (\d{1,18})")
# Anything shorter could be typed twice by chance.
TELLING_LENGTH = 20


def said_in(scenario: Any) -> list[str]:
    say = scenario.content["say"]
    return [say] if isinstance(say, str) else say


def find_conversations(apps: Any, schema_editor: Any) -> None:
    """By the scenario's name, or else by what had been said before it was saved."""
    events = apps.get_model("audit", "Event").objects.order_by("number")
    scenarios = list(apps.get_model("chat", "Scenario").objects.exclude(agent=None))
    sayings: dict[str, list[Any]] = {text: [] for one in scenarios for text in said_in(one)}
    said = apps.get_model("chat", "Message").objects.filter(role="user")
    rows = said.values_list("text", "conversation", "conversation__user", "created_at", named=True)
    for row in rows.iterator() if sayings else []:
        if row.text in sayings:
            sayings[row.text].append(row)
    kept = apps.get_model("chat", "Conversation").objects.values("pk")
    erased = events.filter(kind="message.sent").exclude(conversation__in=kept)
    for scenario in scenarios:
        found = []
        if named := SUGGESTED_NAME.fullmatch(scenario.name):
            found += events.filter(turn=int(named[1]))[:1]
        saved = events.filter(subject=scenario.name, kind__startswith="scenario.").first()
        if saved and saved.actor_id:  # In the console, and not from a file by a command.
            for text in said_in(scenario):
                earlier = [row for row in sayings[text] if row.created_at < saved.at]
                found += [row for row in earlier if row.conversation__user == scenario.user_id]
                if len(text) >= TELLING_LENGTH and len({row.conversation for row in earlier}) == 1:
                    found += earlier
            # Its words cannot be compared, so an erased conversation of its user is assumed.
            found += erased.filter(actor=scenario.user.username, at__lt=saved.at).reverse()[:1]
        if found:
            scenario.from_conversation = found[0].conversation
            scenario.save(update_fields=["from_conversation"])


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial"), ("chat", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="scenario", name="from_conversation", field=models.UUIDField(null=True)
        ),
        migrations.RunPython(find_conversations, migrations.RunPython.noop),
    ]
