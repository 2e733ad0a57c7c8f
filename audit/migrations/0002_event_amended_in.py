from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="event", name="amended_in", field=models.BigIntegerField(null=True)
        ),
    ]
