import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0015_documents"),
        ("tools_admin", "0013_documents"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CallKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("digest", models.CharField(max_length=64)),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.AddField(
            model_name="conversation",
            name="calls_made",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="conversation",
            name="client_id",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="conversation",
            name="client_name",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="conversation",
            name="via",
            field=models.CharField(default="", max_length=3),
        ),
        migrations.AlterField(
            model_name="call",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                fields=["user", "status", "tool", "ended_at"], name="chat_call_user_id_6ffaf0_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("turn", None)), fields=["user", "created_at"], name="by_gateway"
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(
                    ("has_attachments", True),
                    ("is_deleted", False),
                    models.Q(("via", ""), _negated=True),
                ),
                fields=["active_at"],
                name="with_a_clients_files",
            ),
        ),
        migrations.AddField(
            model_name="callkey",
            name="call",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chat.call"
            ),
        ),
        migrations.AddField(
            model_name="callkey",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="callkey",
            constraint=models.UniqueConstraint(
                models.F("user"), models.F("key"), name="one_call_a_key"
            ),
        ),
    ]
