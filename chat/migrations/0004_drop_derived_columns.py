from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("chat", "0003_repeats_and_limits")]

    operations = [
        migrations.RemoveField(
            model_name="call",
            name="is_second",
        ),
        migrations.RemoveField(
            model_name="call",
            name="share",
        ),
        migrations.RemoveField(
            model_name="turn",
            name="is_regenerated",
        ),
    ]
