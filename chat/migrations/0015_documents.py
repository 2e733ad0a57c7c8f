from django.db import migrations

import audit.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0014_files"),
    ]

    operations = [
        migrations.AddField(
            model_name="message",
            name="citations",
            field=audit.lib.fields.JSONText(default=list),
        ),
    ]
