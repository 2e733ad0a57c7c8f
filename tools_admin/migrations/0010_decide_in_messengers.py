from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tools_admin", "0009_handoffs"),
    ]

    operations = [
        migrations.AddField(
            model_name="tool",
            name="decide_in_messengers",
            field=models.BooleanField(
                default=False,
                help_text="Its requests' arguments are sent there, with sensitive ones masked. A press there needs no password and no second step.",
                verbose_name="may be decided in Slack and Telegram",
            ),
        ),
    ]
