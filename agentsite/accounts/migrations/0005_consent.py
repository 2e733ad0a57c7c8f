from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_token_scopes"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="redirect_uri",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="token",
            name="code_challenge",
            field=models.CharField(blank=True, max_length=43),
        ),
    ]
