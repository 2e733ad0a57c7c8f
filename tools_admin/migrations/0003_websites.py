import django.db.models.deletion
from django.db import migrations, models

import audit.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("tools_admin", "0002_what_sources_and_files_last_said"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="subject",
            field=models.CharField(default="", editable=False, max_length=255),
        ),
        migrations.CreateModel(
            name="Website",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("enabled", models.BooleanField(default=True, verbose_name="switched on")),
                ("config", audit.lib.fields.JSONText(default=dict)),
                ("encrypted_values", models.TextField()),
                (
                    "agents",
                    models.ManyToManyField(
                        related_name="websites", to="tools_admin.agent", verbose_name="agents"
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        related_name="websites", to="auth.group", verbose_name="groups"
                    ),
                ),
            ],
            options={
                "verbose_name": "website",
                "verbose_name_plural": "websites",
                "default_permissions": ["view", "change"],
            },
        ),
        migrations.AddField(
            model_name="user",
            name="website",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="people",
                to="tools_admin.website",
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                condition=models.Q(("subject", ""), _negated=True),
                fields=("website", "subject"),
                name="one_person_a_subject",
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("website", None),
                    models.Q(("is_staff", False), ("is_superuser", False)),
                    _connector="OR",
                ),
                name="website_people_are_not_staff",
            ),
        ),
    ]
