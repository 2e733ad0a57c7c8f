import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0004_drop_derived_columns"),
        ("tools_admin", "0002_what_sources_and_files_last_said"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="call",
            name="one_open_identical_call",
        ),
        migrations.AlterField(
            model_name="call",
            name="message",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="calls",
                to="chat.message",
            ),
        ),
        migrations.AlterField(
            model_name="call",
            name="position",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="call",
            name="status",
            field=models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("waiting", "Waiting"),
                    ("approved", "Approved"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                    ("invalid", "Not run: invalid details"),
                    ("denied", "Not allowed"),
                    ("rejected", "Declined"),
                    ("expired", "Expired"),
                    ("cancelled", "Cancelled"),
                    ("unknown", "Being checked"),
                ],
                default="queued",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="call",
            name="turn",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="calls",
                to="chat.turn",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                models.F("user"),
                models.F("fingerprint"),
                condition=models.Q(
                    ("is_read", False), ("status__in", ["queued", "approved", "waiting", "running"])
                ),
                name="one_open_identical_call",
            ),
        ),
    ]
