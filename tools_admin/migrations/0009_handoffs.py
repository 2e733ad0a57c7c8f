from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("tools_admin", "0008_places"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="handoff_groups",
            field=models.ManyToManyField(
                blank=True,
                help_text="With any user or group here, people can ask this agent for a person.",
                related_name="takes_over",
                to="auth.group",
                verbose_name="groups that take over",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="handoff_users",
            field=models.ManyToManyField(
                blank=True,
                related_name="takes_over",
                to=settings.AUTH_USER_MODEL,
                verbose_name="users who take over",
            ),
        ),
    ]
