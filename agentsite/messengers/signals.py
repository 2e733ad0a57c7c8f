"""A link acts without a password or a second step, so it ends when either of those changes."""

from typing import Any

from allauth.account.signals import password_changed
from allauth.mfa.models import Authenticator
from django.db.models.signals import post_delete, post_save, pre_delete, pre_save
from django.dispatch import receiver

from agentsite.messengers import links, transport
from agentsite.messengers.models import Card
from tools_admin.models import User


@receiver(post_save, sender=User)
def end_with_staff_status(instance: User, created: bool, update_fields: Any, **_: Any) -> None:
    """On the model, so that no way of deactivating or erasing someone misses it."""
    may_have_changed = not update_fields or update_fields & {"is_active", "is_staff"}
    may_have_links = not (created or instance.website_id)
    if may_have_changed and may_have_links and not (instance.is_active and instance.is_staff):
        links.end_for(instance, "no longer active staff")


@receiver(pre_save, sender=User)
def end_with_password_set(instance: User, update_fields: Any, **_: Any) -> None:
    """By a link or an administrator. A save of that field alone may be only a stronger hash."""
    may_have_links = instance.pk and instance.is_active and instance.is_staff
    replaced = User.objects.filter(pk=instance.pk).exclude(password=instance.password)
    if may_have_links and not update_fields and replaced.exists():
        end_with_password(instance)


@receiver(password_changed)
def end_with_password(user: User, **_: Any) -> None:
    links.end_for(user, "new password")


@receiver([post_save, post_delete], sender=Authenticator)
def end_with_second_step(instance: Authenticator, created: bool = True, **_: Any) -> None:
    if created and instance.type == Authenticator.Type.TOTP:
        links.end_for(instance.user, "two-step sign-in changed")


@receiver(pre_delete, sender=Card)
def clear_message(instance: Card, **_: Any) -> None:
    transport.ask_to_clear(instance)
