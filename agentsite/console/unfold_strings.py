"""Unfold's strings that the console shows, listed for our catalog since it has no translations."""

from django.utils.translation import gettext_noop

SHOWN = [
    gettext_noop("After you've created a user, you’ll be able to edit more user options."),
    gettext_noop("General"),
    gettext_noop(
        "Raw passwords are not stored, so there is no way to see this user’s password, "
        'but you can change the password using <a href="{}" class="text-primary-600 '
        'dark:text-primary-500">this form</a>.'
    ),
    gettext_noop("Select value"),
    gettext_noop("Toggle password visibility"),
    gettext_noop("Type to search"),
]
