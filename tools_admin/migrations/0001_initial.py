import django.contrib.auth.models
import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import audit.lib.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("config", audit.lib.fields.JSONText(default=dict)),
                ("encrypted_values", models.TextField()),
                ("address_digest", models.CharField(max_length=64)),
            ],
            options={
                "verbose_name": "source",
                "verbose_name_plural": "sources",
                "default_permissions": ["view", "change"],
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                (
                    "first_name",
                    models.CharField(blank=True, max_length=150, verbose_name="first name"),
                ),
                (
                    "last_name",
                    models.CharField(blank=True, max_length=150, verbose_name="last name"),
                ),
                (
                    "email",
                    models.EmailField(blank=True, max_length=254, verbose_name="email address"),
                ),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="date joined"
                    ),
                ),
                (
                    "attributes",
                    models.JSONField(blank=True, default=dict, verbose_name="attributes"),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "abstract": False,
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("imported_as", models.CharField(editable=False, max_length=64)),
                ("enabled", models.BooleanField(default=True, verbose_name="switched on")),
                (
                    "groups",
                    models.ManyToManyField(blank=True, to="auth.group", verbose_name="groups"),
                ),
                (
                    "users",
                    models.ManyToManyField(
                        blank=True, to=settings.AUTH_USER_MODEL, verbose_name="users"
                    ),
                ),
            ],
            options={
                "verbose_name": "agent",
                "verbose_name_plural": "agents",
                "default_permissions": ["view", "change"],
            },
        ),
        migrations.CreateModel(
            name="AgentVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("author", models.CharField(max_length=150)),
                ("note", models.TextField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("published_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="tools_admin.agent",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.AddField(
            model_name="agent",
            name="draft",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tools_admin.agentversion",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="published",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tools_admin.agentversion",
            ),
        ),
        migrations.CreateModel(
            name="LanguageModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("preset", models.CharField(max_length=20)),
                ("base_url", models.CharField(max_length=500, verbose_name="Address")),
                ("encrypted_key", models.TextField()),
                ("model", models.CharField(blank=True, max_length=200, verbose_name="Model")),
                (
                    "window",
                    models.PositiveIntegerField(
                        validators=[
                            django.core.validators.MinValueValidator(2048),
                            django.core.validators.MaxValueValidator(20000000),
                        ],
                        verbose_name="Context window, in tokens",
                    ),
                ),
                (
                    "input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="Input",
                    ),
                ),
                (
                    "cached_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="Cached input",
                    ),
                ),
                (
                    "output_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="Output",
                    ),
                ),
                ("options", audit.lib.fields.JSONText(default=dict)),
                ("enabled", models.BooleanField(default=True, verbose_name="switched on")),
                (
                    "is_default",
                    models.BooleanField(
                        default=False, verbose_name="Default for agents that name no model"
                    ),
                ),
            ],
            options={
                "verbose_name": "model",
                "verbose_name_plural": "models",
                "ordering": ["pk"],
                "default_permissions": ["change"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("is_default"),
                        condition=models.Q(("is_default", True)),
                        name="one_default_model",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Listing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("proposals", audit.lib.fields.JSONText()),
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, to="tools_admin.source"
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Tool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("imported_as", models.CharField(editable=False, max_length=64)),
                ("enabled", models.BooleanField(default=True, verbose_name="switched on")),
                (
                    "flag",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("signature", "Its function's signature changed in the code"),
                            ("gone", "Its function or operation no longer exists"),
                            (
                                "unusable",
                                "It changed at its source in a way that cannot be imported",
                            ),
                        ],
                        max_length=10,
                        verbose_name="needs attention",
                    ),
                ),
                ("reviewed", models.BooleanField(default=True, verbose_name="reviewed")),
                ("function", models.CharField(blank=True, max_length=300)),
                ("operation", models.TextField(blank=True)),
                ("upstream", audit.lib.fields.JSONText(default=dict, editable=False)),
                ("drafted_upstream", audit.lib.fields.JSONText(default=dict, editable=False)),
                (
                    "approver_groups",
                    models.ManyToManyField(
                        blank=True,
                        related_name="approves",
                        to="auth.group",
                        verbose_name="approving groups",
                    ),
                ),
                (
                    "approver_users",
                    models.ManyToManyField(
                        blank=True,
                        related_name="approves",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="approving users",
                    ),
                ),
                (
                    "denied_users",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Even if one of their groups has it.",
                        related_name="denied_tools",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="denied to",
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(blank=True, to="auth.group", verbose_name="groups"),
                ),
                (
                    "preview",
                    models.ForeignKey(
                        blank=True,
                        help_text="A read whose fresh result approvers see, such as the order for a refund.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="previews",
                        to="tools_admin.tool",
                        verbose_name="preview",
                    ),
                ),
                (
                    "users",
                    models.ManyToManyField(
                        blank=True, to=settings.AUTH_USER_MODEL, verbose_name="users"
                    ),
                ),
            ],
            options={
                "verbose_name": "tool",
                "verbose_name_plural": "tools",
                "permissions": [("grant", "Can decide who uses and approves tools and agents")],
                "default_permissions": ["view", "change"],
            },
        ),
        migrations.CreateModel(
            name="ToolVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("author", models.CharField(max_length=150)),
                ("note", models.TextField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("published_at", models.DateTimeField(null=True)),
                (
                    "source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="tools_admin.source",
                    ),
                ),
                (
                    "tool",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="tools_admin.tool",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.AddField(
            model_name="tool",
            name="draft",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tools_admin.toolversion",
            ),
        ),
        migrations.AddField(
            model_name="tool",
            name="published",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tools_admin.toolversion",
            ),
        ),
        migrations.AddConstraint(
            model_name="agentversion",
            constraint=models.UniqueConstraint(
                models.F("agent"), models.F("number"), name="agent_version_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="toolversion",
            constraint=models.UniqueConstraint(
                models.F("tool"), models.F("number"), name="tool_version_number"
            ),
        ),
    ]
