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
    """By the scenario's name, or by words that one conversation alone had before it was saved."""
    events = apps.get_model("audit", "Event").objects.order_by("number")
    said = apps.get_model("chat", "Message").objects.filter(role="user")
    scenarios = list(apps.get_model("chat", "Scenario").objects.exclude(agent=None))
    words = {text for one in scenarios for text in said_in(one)}
    speakers: dict[str, dict[Any, Any]] = {t: {} for t in words if len(t) >= TELLING_LENGTH}
    rows = said.order_by("-pk").values_list("text", "conversation", "created_at")
    for text, conversation, at in rows.iterator() if speakers else []:
        if text in speakers:
            speakers[text][conversation] = at
    for scenario in scenarios:
        saved = events.filter(subject=scenario.name, kind__startswith="scenario.").first()
        for text in said_in(scenario) if saved else []:
            earlier = [key for key, at in speakers.get(text, {}).items() if at < saved.at]
            if len(earlier) == 1:
                scenario.from_conversation = earlier[0]
        named = SUGGESTED_NAME.fullmatch(scenario.name)
        if event := named and events.filter(turn=int(named[1])).first():
            scenario.from_conversation = event.conversation
        scenario.save(update_fields=["from_conversation"])


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial"), ("chat", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="scenario", name="from_conversation", field=models.UUIDField(null=True)
        ),
        migrations.RunPython(find_conversations, migrations.RunPython.noop),
    ]
