from django.db import migrations

import audit.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0008_conversations_by_age"),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="question",
            field=audit.lib.fields.JSONText(default=dict),
        ),
    ]
