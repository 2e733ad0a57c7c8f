from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("demo", "0002_storefront"),
    ]

    operations = [
        migrations.AddField(
            model_name="refund",
            name="photo_sha256",
            field=models.CharField(default="", max_length=64),
        ),
    ]
