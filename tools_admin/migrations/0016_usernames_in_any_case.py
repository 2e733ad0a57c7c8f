from django.db import migrations, models
from django.db.models.functions import Lower


class Migration(migrations.Migration):
    dependencies = [
        ("tools_admin", "0015_upstream_of_versions"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="user",
            index=models.Index(Lower("username"), name="username_in_any_case"),
        ),
    ]
