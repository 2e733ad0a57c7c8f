from itertools import count

from django.conf import settings

from agentsite.accounts import password_links
from audit import log
from tools_admin.access import people, rights, roles
from tools_admin.models import User


def has_provider(user: User) -> bool:
    return bool(settings.AGENTSITE_OIDC) and password_links.uses_provider(user)


def admin_without_password() -> User | None:
    """Make the first admin if there is none. Return them until some admin can sign in."""
    with log.exclusive():
        admins = list(rights.administrators().order_by("pk"))
        if any(admin.has_usable_password() or has_provider(admin) for admin in admins):
            return None
        if waiting := next(filter(password_links.works_for, admins), None):
            return waiting
        # An existing account that happens to be called "admin" is never promoted.
        names = (f"admin{number if number > 1 else ''}" for number in count(1))
        name = next(name for name in names if not people.names_like(name))
        groups = [roles.ADMINISTRATORS, roles.APPROVERS]
        return people.save_user(log.SYSTEM, name, groups=groups, staff=True)
