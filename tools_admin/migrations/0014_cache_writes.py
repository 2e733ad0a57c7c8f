from typing import Any
from urllib.parse import urlsplit

import django.core.validators
from django.db import migrations, models


def keep_anthropic_models_working(apps: Any, schema_editor: Any) -> None:
    """The preset now speaks Messages, which a proxy may not, and which takes no temperature over 1."""
    for row in apps.get_model("tools_admin", "LanguageModel").objects.filter(preset="anthropic"):
        is_direct = urlsplit(row.base_url).hostname == "api.anthropic.com"
        if not is_direct or row.options.get("temperature", 0) > 1:
            row.options = {"api": "chat"} | row.options
            row.save(update_fields=["options"])


class Migration(migrations.Migration):
    dependencies = [
        ("tools_admin", "0013_documents"),
    ]

    operations = [
        migrations.AddField(
            model_name="languagemodel",
            name="cache_write_price",
            field=models.DecimalField(
                blank=True,
                decimal_places=6,
                max_digits=12,
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="Cache writes",
            ),
        ),
        migrations.RunPython(keep_anthropic_models_working, migrations.RunPython.noop),
    ]
