from itertools import count

from audit import log
from tools_admin import people, rights, roles
from tools_admin.models import User


def admin_without_password() -> User | None:
    """Make the first admin if there is none. Return them until some admin has a password."""
    with log.exclusive():
        admins = list(rights.administrators().order_by("pk"))
        if any(admin.has_usable_password() for admin in admins):
            return None
        if admins:
            return admins[0]
        # An existing account that happens to be called "admin" is never promoted.
        names = (f"admin{number if number > 1 else ''}" for number in count(1))
        name = next(name for name in names if not User.objects.filter(username=name).exists())
        groups = [roles.ADMINISTRATORS, roles.APPROVERS]
        return people.save_user(log.SYSTEM, name, groups=groups, staff=True)
