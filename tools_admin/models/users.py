"""The user."""

from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _


class User(AbstractUser):
    # Set only by admins, because tools trust them: see `bound` in a tool's definition.
    attributes = models.JSONField(_("attributes"), default=dict, blank=True)
    # Of a website's person: the website, and its id for them. A visitor has no such id.
    website = models.ForeignKey(
        "Website", models.PROTECT, null=True, editable=False, related_name="people"
    )
    subject = models.CharField(max_length=255, default="", editable=False)
    # Of a visitor: a keyed digest of the address that they came from, which their limits are for.
    network = models.CharField(max_length=64, default="", editable=False)

    class Meta(AbstractUser.Meta):
        indexes = [
            models.Index(fields=["network", "date_joined"]),
            models.Index(Lower("username"), name="username_in_any_case"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["website", "subject"],
                condition=~models.Q(subject=""),
                name="one_person_a_subject",
            ),
            models.CheckConstraint(
                condition=models.Q(website=None) | models.Q(is_staff=False, is_superuser=False),
                name="website_people_are_not_staff",
            ),
            models.CheckConstraint(
                condition=models.Q(website=None) | models.Q(password__startswith="!"),
                name="website_people_have_no_password",
            ),
        ]

    @property
    def is_visitor(self) -> bool:
        return bool(self.website_id and not self.subject)

    def has_connected(self, source: Any) -> bool:
        """Whether they have an account of their own listed at the source, working or not."""
        return self.credentials.filter(source=source).exists()

    def fact(self, origin: str) -> Any:
        """What "user.NAME" stands for, or None if they lack it."""
        facts = {**self.attributes, "username": self.username, "email": self.email, "id": self.pk}
        value = facts.get(origin.removeprefix("user."))
        return None if value == "" else value

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        """A website's person has none, whatever group they are put in."""
        return not self.website_id and super().has_perm(perm, obj)

    def clean_fields(self, exclude: Any = None) -> None:
        """The name of a website's person is one that nobody could choose, on purpose."""
        super().clean_fields({*(exclude or ()), *(["username"] if self.website_id else [])})
