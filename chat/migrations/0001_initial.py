import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import audit.lib.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tools_admin", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actor", models.CharField(max_length=150)),
                ("subject", models.CharField(max_length=150)),
                ("sides", audit.lib.fields.JSONText()),
                ("repeat", models.PositiveSmallIntegerField()),
                ("lanes", models.PositiveSmallIntegerField()),
                ("is_gate", models.BooleanField(default=False)),
                ("is_replay", models.BooleanField(default=False)),
                ("is_local", models.BooleanField(default=False)),
                ("lease_until", models.DateTimeField(null=True)),
                ("was_cancelled", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("ended_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Budget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("each", "Each user"),
                            ("all", "Everyone together"),
                            ("one", "One user"),
                        ],
                        default="each",
                        max_length=4,
                        verbose_name="applies to",
                    ),
                ),
                (
                    "period",
                    models.CharField(
                        choices=[("day", "Daily"), ("month", "Monthly")],
                        default="day",
                        max_length=5,
                        verbose_name="period",
                    ),
                ),
                (
                    "tokens",
                    models.PositiveBigIntegerField(
                        blank=True,
                        help_text="Input and output. Empty means no limit.",
                        null=True,
                        verbose_name="tokens",
                    ),
                ),
                (
                    "money",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        help_text="Counts only models that have prices. Empty means no limit.",
                        max_digits=13,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="money",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="user",
                    ),
                ),
            ],
            options={
                "verbose_name": "budget",
                "verbose_name_plural": "budgets",
                "default_permissions": ["change"],
            },
        ),
        migrations.CreateModel(
            name="BudgetWarning",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("user", models.CharField(max_length=150)),
                ("percent", models.PositiveSmallIntegerField()),
                ("until", models.DateField(db_index=True)),
                (
                    "budget",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="warnings",
                        to="chat.budget",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("position", models.PositiveSmallIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("invalid", "Not run: invalid details"),
                            ("denied", "Not allowed"),
                            ("rejected", "Declined"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                            ("unknown", "Being checked"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("wire_id", models.TextField()),
                ("name", models.CharField(max_length=100)),
                ("asked", audit.lib.fields.JSONText(default=dict)),
                ("asked_fingerprint", models.CharField(max_length=64)),
                ("is_read", models.BooleanField(default=False)),
                ("arguments", audit.lib.fields.JSONText(default=dict)),
                ("bound", audit.lib.fields.JSONText(default=dict)),
                ("fingerprint", models.CharField(max_length=64)),
                ("digest", models.CharField(max_length=64)),
                ("then", models.CharField(max_length=20)),
                ("basis", models.CharField(max_length=20)),
                ("pool", models.CharField(max_length=64)),
                ("share", models.FloatField(default=0)),
                ("is_second", models.BooleanField(default=False)),
                ("awaiting", models.CharField(max_length=5)),
                ("expires_at", models.DateTimeField(null=True)),
                ("sends", models.PositiveSmallIntegerField(default=0)),
                ("lease", models.UUIDField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("result", models.TextField()),
                ("result_status", models.CharField(max_length=10)),
                ("later_result", models.TextField()),
                ("told_status", models.CharField(max_length=10)),
                ("has_news", models.BooleanField(default=False)),
                ("late_answer", audit.lib.fields.JSONText(default=dict)),
                ("error", models.TextField()),
                ("mistake", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "tool",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tools_admin.tool",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tools_admin.toolversion",
                    ),
                ),
            ],
            options={
                "ordering": ["message_id", "position"],
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Check",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "finding",
                    models.CharField(
                        choices=[
                            ("happened", "It happened"),
                            ("did not happen", "It did not happen"),
                            ("sent again", "Sent again"),
                        ],
                        max_length=20,
                    ),
                ),
                ("comment", models.TextField()),
                (
                    "actor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "call",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="checks",
                        to="chat.call",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("title", models.CharField(max_length=100)),
                ("shortlist", audit.lib.fields.JSONText(default=list)),
                ("has_long_result", models.BooleanField(default=False)),
                ("for_training", models.BooleanField(default=False)),
                ("is_unread", models.BooleanField(default=False)),
                ("is_deleted", models.BooleanField(default=False)),
                ("rewinds", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("active_at", models.DateTimeField(auto_now_add=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="tools_admin.agent"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="conversations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.AddField(
            model_name="call",
            name="conversation",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="calls",
                to="chat.conversation",
            ),
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("role", models.CharField(max_length=5)),
                ("approved", models.BooleanField()),
                ("digest", models.CharField(max_length=64)),
                ("comment", models.TextField()),
                ("void", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "actor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "call",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="chat.call",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("role", models.CharField(max_length=10)),
                ("text", models.TextField()),
                ("reasoning", models.TextField()),
                ("origin", models.TextField()),
                ("replay", audit.lib.fields.JSONText(default=dict)),
                ("data", audit.lib.fields.JSONText(null=True)),
                ("news", audit.lib.fields.JSONText(default=dict)),
                ("is_edit", models.BooleanField(default=False)),
                ("rating", models.CharField(max_length=4)),
                ("comment", models.TextField()),
                ("superseded_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="chat.conversation",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "default_permissions": [],
            },
        ),
        migrations.AddField(
            model_name="call",
            name="message",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="calls", to="chat.message"
            ),
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=10)),
                ("due_at", models.DateTimeField(db_index=True)),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                (
                    "call",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notifications",
                        to="chat.call",
                    ),
                ),
                (
                    "recipient",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "warning",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="chat.budgetwarning",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="ResultPage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(db_index=True, max_length=8)),
                ("number", models.PositiveIntegerField()),
                ("content", audit.lib.fields.JSONText()),
                (
                    "call",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pages",
                        to="chat.call",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Scenario",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("content", audit.lib.fields.JSONText()),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scenarios",
                        to="tools_admin.agent",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "default_permissions": ["view", "change"],
            },
        ),
        migrations.CreateModel(
            name="Recording",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("setup", models.CharField(max_length=64)),
                ("tape", audit.lib.fields.JSONText()),
                (
                    "scenario",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="recordings",
                        to="chat.scenario",
                    ),
                ),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("side", models.PositiveSmallIntegerField()),
                ("number", models.PositiveSmallIntegerField()),
                ("position", models.PositiveIntegerField()),
                ("status", models.CharField(default="queued", max_length=10)),
                ("lease_until", models.DateTimeField(null=True)),
                ("claims", models.PositiveSmallIntegerField(default=0)),
                ("setup", models.CharField(max_length=64)),
                ("setups", models.CharField(db_index=True, max_length=64)),
                ("problem", audit.lib.fields.JSONText(default=dict)),
                ("choices", audit.lib.fields.JSONText(default=list)),
                ("frame", audit.lib.fields.JSONText(default=dict)),
                ("trace", audit.lib.fields.JSONText(default=list)),
                ("explanation", models.TextField()),
                ("steps", models.PositiveIntegerField(default=0)),
                ("tokens", models.BigIntegerField(default=0)),
                ("cost", models.BigIntegerField(default=0)),
                ("unpriced", models.PositiveIntegerField(default=0)),
                ("is_estimate", models.BooleanField(default=False)),
                ("seconds", models.FloatField(default=0)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="chat.run",
                    ),
                ),
                (
                    "scenario",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="chat.scenario",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("status", models.CharField(default="queued", max_length=10)),
                ("started_by_user", models.BooleanField()),
                ("is_regenerated", models.BooleanField(default=False)),
                ("language", models.CharField(max_length=10)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("key", models.CharField(default="", max_length=64)),
                ("steps", models.PositiveSmallIntegerField(default=0)),
                ("lease", models.UUIDField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("takeovers", models.PositiveSmallIntegerField(default=0)),
                ("failures", audit.lib.fields.JSONText(default=list)),
                ("not_before", models.DateTimeField(default=django.utils.timezone.now)),
                ("on_fallback", models.BooleanField(default=False)),
                ("cut", audit.lib.fields.JSONText(default=dict)),
                ("schema", audit.lib.fields.JSONText(null=True)),
                ("misfit", audit.lib.fields.JSONText(default=dict)),
                ("draft", models.TextField()),
                ("progress", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "agent_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tools_admin.agentversion",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="chat.conversation",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "permissions": [("view_queue", "Can open the approval queue")],
                "default_permissions": [],
            },
        ),
        migrations.AddField(
            model_name="message",
            name="turn",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="messages", to="chat.turn"
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="turn",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="calls", to="chat.turn"
            ),
        ),
        migrations.AddConstraint(
            model_name="budget",
            constraint=models.UniqueConstraint(
                models.F("scope"),
                models.F("period"),
                condition=models.Q(("user", None)),
                name="one_budget",
            ),
        ),
        migrations.AddConstraint(
            model_name="budget",
            constraint=models.UniqueConstraint(
                models.F("user"), models.F("period"), name="one_own_budget"
            ),
        ),
        migrations.AddConstraint(
            model_name="budgetwarning",
            constraint=models.UniqueConstraint(
                models.F("budget"),
                models.F("user"),
                models.F("percent"),
                models.F("until"),
                name="one_warning",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                fields=["user", "-active_at"], name="chat_conver_user_id_4f1227_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["active_at"], name="chat_conver_active__b3855b_idx"),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                models.F("call"),
                models.F("actor"),
                condition=models.Q(("approved", True), ("void", False)),
                name="one_approval_each",
            ),
        ),
        migrations.AddConstraint(
            model_name="scenario",
            constraint=models.UniqueConstraint(
                models.F("name"), models.F("agent"), name="scenario_name"
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["status", "position"], name="chat_attemp_status_85d35c_idx"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["conversation", "id"], name="chat_turn_convers_bb73f1_idx"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["user", "created_at"], name="chat_turn_user_id_69d6c5_idx"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                fields=["status", "lease_until"], name="chat_turn_status_c8b547_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                models.F("conversation"),
                condition=models.Q(("status__in", ["queued", "running", "waiting"])),
                name="one_open_turn",
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                models.F("user"),
                models.F("key"),
                condition=models.Q(("key", ""), _negated=True),
                name="one_turn_a_key",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                fields=["conversation", "id"], name="chat_messag_convers_0a488e_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                fields=["conversation", "message"], name="chat_call_convers_ed227e_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["status"], name="chat_call_status_433baa_idx"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["tool", "ended_at"], name="chat_call_tool_id_1e1f8a_idx"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                fields=["user", "tool", "-created_at"], name="chat_call_user_id_03aeb8_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["tool", "-created_at"], name="chat_call_tool_id_d81167_idx"),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                models.F("user"),
                models.F("fingerprint"),
                condition=models.Q(
                    ("is_read", False), ("status__in", ["queued", "waiting", "running"])
                ),
                name="one_open_identical_call",
            ),
        ),
    ]
