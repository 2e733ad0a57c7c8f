from django.db import migrations

import audit.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("tools_admin", "0014_cache_writes"),
    ]

    operations = [
        migrations.AddField(
            model_name="toolversion",
            name="upstream",
            field=audit.lib.fields.JSONText(default=dict, editable=False),
        ),
    ]
