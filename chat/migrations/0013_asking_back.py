import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import audit.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0012_contacts_and_failures"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="comments",
            field=audit.lib.fields.JSONText(default=list),
        ),
        migrations.AddField(
            model_name="check",
            name="created_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="conversation",
            name="has_staff_questions",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="message",
            name="about",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="asides",
                to="chat.call",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="key",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("about__isnull", False)), fields=["about"], name="about_a_call"
            ),
        ),
    ]
