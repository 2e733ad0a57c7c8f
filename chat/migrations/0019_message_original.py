from django.db import migrations, models

# Until now, only the last message could be edited.
FILL = """
    UPDATE chat_message SET original = (
        SELECT MAX(said.id) FROM chat_message said
        WHERE said.conversation_id = chat_message.conversation_id AND said.id < chat_message.id
            AND said.role = 'user' AND NOT said.is_edit AND said.about_id IS NULL
    )
    WHERE is_edit
"""


class Migration(migrations.Migration):
    dependencies = [("chat", "0018_suggestions")]

    operations = [
        migrations.AddField("message", "original", models.BigIntegerField(null=True)),
        migrations.RunSQL(FILL, migrations.RunSQL.noop),
    ]
