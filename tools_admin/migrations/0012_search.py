import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tools_admin", "0011_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="EmbeddingModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("base_url", models.CharField(max_length=500, verbose_name="Address")),
                ("encrypted_key", models.TextField()),
                ("model", models.CharField(max_length=200, verbose_name="Model")),
                (
                    "query_prefix",
                    models.CharField(blank=True, max_length=500, verbose_name="Before a query"),
                ),
                (
                    "passage_prefix",
                    models.CharField(blank=True, max_length=500, verbose_name="Before a passage"),
                ),
                (
                    "batch_size",
                    models.PositiveSmallIntegerField(
                        default=32,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(256),
                        ],
                        verbose_name="Texts in one request",
                    ),
                ),
                (
                    "price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="Price of a million tokens",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="switched on")),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="EmbeddingState",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("generation", models.PositiveIntegerField(default=0)),
                ("space", models.CharField(default="", max_length=64)),
                ("dimensions", models.PositiveIntegerField(default=0)),
                ("query_problem", models.TextField(default="")),
                ("query_failed_at", models.DateTimeField(null=True)),
                ("batch_problem", models.TextField(default="")),
                ("lease_until", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("used", models.PositiveIntegerField(default=0)),
                ("lengths", models.BinaryField()),
                ("complete_in", models.CharField(default="", max_length=64)),
                ("sketch_space", models.CharField(default="", max_length=64)),
                ("sketch_digest", models.CharField(default="", max_length=64)),
                ("sketch", models.BinaryField(default=b"")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tools_admin.source",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="ToolVector",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("space", models.CharField(max_length=64)),
                ("vector", models.BinaryField()),
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="vector",
                        to="tools_admin.toolversion",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("place", models.PositiveIntegerField()),
                ("document", models.BigIntegerField(db_index=True)),
                ("position", models.PositiveIntegerField()),
                ("page", models.PositiveIntegerField(null=True)),
                ("space", models.CharField(default="", max_length=64)),
                ("vector", models.BinaryField(default=b"")),
                ("title", models.TextField()),
                ("heading", models.TextField()),
                ("text", models.TextField()),
                ("terms", models.TextField()),
                (
                    "block",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="tools_admin.block",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
                "constraints": [
                    models.UniqueConstraint(fields=("block", "place"), name="passage_place")
                ],
            },
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("term", models.TextField()),
                ("entries", models.BinaryField()),
                (
                    "block",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tools_admin.block",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
                "constraints": [
                    models.UniqueConstraint(fields=("block", "term"), name="posting_term")
                ],
            },
        ),
    ]
