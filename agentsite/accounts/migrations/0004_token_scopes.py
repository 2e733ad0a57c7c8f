import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_token_expiry"),
        ("tools_admin", "0013_documents"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="agent",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="tools_admin.agent",
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="client_id",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="token",
            name="family",
            field=models.CharField(blank=True, max_length=64, null=True, unique=True),
        ),
        migrations.AddField(
            model_name="token",
            name="refresh_hash",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="token",
            name="refreshed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="scope",
            field=models.CharField(
                choices=[
                    ("api", "The API: all that you can do"),
                    ("tools", "Tools only: an outside agent"),
                ],
                default="api",
                max_length=10,
            ),
        ),
    ]
