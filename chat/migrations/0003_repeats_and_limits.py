from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import audit.lib.fields


def name_the_replaced_answers(apps: Any, _: Any) -> None:
    hidden = apps.get_model("chat", "Message").objects.filter(
        conversation=models.OuterRef("conversation"),
        turn__lt=models.OuterRef("pk"),
        role="assistant",
        superseded_at__isnull=False,
    )
    regenerated = apps.get_model("chat", "Turn").objects.filter(is_regenerated=True)
    regenerated.update(replaces=models.Subquery(hidden.order_by("-pk").values("pk")[:1]))


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0002_scenario_from_conversation"),
        ("tools_admin", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="detail",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="turn",
            name="replaces",
            field=models.BigIntegerField(null=True),
        ),
        migrations.CreateModel(
            name="ErasedCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("arguments", audit.lib.fields.JSONText()),
                ("pool", models.CharField(max_length=64)),
                ("ended_at", models.DateTimeField()),
                ("kept_until", models.DateTimeField(db_index=True)),
                (
                    "tool",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tools_admin.tool",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tools_admin.toolversion",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
                "indexes": [
                    models.Index(fields=["tool", "ended_at"], name="chat_erased_tool_id_2fb8e9_idx")
                ],
            },
        ),
        migrations.RunPython(name_the_replaced_answers, migrations.RunPython.noop),
    ]
