from django.db import migrations, models

import audit.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("tools_admin", "0003_websites"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="network",
            field=models.CharField(default="", editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name="website",
            name="imported",
            field=audit.lib.fields.JSONText(default=dict, editable=False),
        ),
        migrations.AddIndex(
            model_name="user",
            index=models.Index(
                fields=["network", "date_joined"], name="tools_admin_network_ba958e_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("website", None), ("password__startswith", "!"), _connector="OR"
                ),
                name="website_people_have_no_password",
            ),
        ),
    ]
