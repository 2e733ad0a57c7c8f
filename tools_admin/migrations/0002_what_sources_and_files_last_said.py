from django.db import migrations, models

import audit.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("tools_admin", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="imported",
            field=audit.lib.fields.JSONText(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="languagemodel",
            name="stands_in",
            field=models.BooleanField(default=True, editable=False),
        ),
        # The models that are there go on answering when nothing is the default.
        migrations.AlterField(
            model_name="languagemodel",
            name="stands_in",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="listing",
            name="is_heeded",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="tool",
            name="imported",
            field=audit.lib.fields.JSONText(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="tool",
            name="imposed",
            field=audit.lib.fields.JSONText(default=dict, editable=False),
        ),
        migrations.AlterField(
            model_name="tool",
            name="flag",
            field=models.CharField(
                blank=True,
                choices=[
                    ("signature", "Its function's signature changed in the code"),
                    ("gone", "Its function or operation no longer exists"),
                    ("unusable", "It changed at its source in a way that cannot be imported"),
                    ("stricter", "Its source now calls it riskier, so it was made stricter"),
                ],
                max_length=10,
                verbose_name="needs attention",
            ),
        ),
    ]
