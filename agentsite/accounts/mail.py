"""The letters that carry links."""

import logging

from django.conf import settings
from django.core.mail import send_mail
from django.utils.translation import gettext as _

from agentsite.accounts import password_links
from tools_admin.lib import threads
from tools_admin.models import User

logger = logging.getLogger(__name__)


def account_subject() -> str:
    return _("Your %s account") % settings.AGENTSITE_NAME


def letter(opening: str, link: str) -> str:
    closing = _("The link works once, for three days. If you did not expect it, ignore it.")
    return f"{opening}\n\n{link}\n\n{closing}\n"


def send(to: str, subject: str, text: str) -> bool:
    try:
        send_mail(subject, text, None, [to])
    except (OSError, ValueError) as error:
        logger.warning("A password link was not mailed: %s", type(error).__name__)
        return False
    return True


def send_invitation(user: User, link: str) -> bool:
    opening = _("An administrator invites you to set a password for the account %s:")
    threads.release_connection()
    return send(user.email, account_subject(), letter(opening % user.username, link))


def send_reset(user: User) -> None:
    """In the background, since waiting would show a visitor which addresses have accounts."""
    opening = _("Set a new password for the account %s:") % user.username
    link = password_links.password_link(user, is_requested=True)
    subject = _("Your %s password") % settings.AGENTSITE_NAME
    threads.in_background(send, user.email, subject, letter(opening, link))


def send_sign_up(email: str) -> None:
    opening = _("Choose a password to finish creating your account:")
    link = password_links.sign_up_link(email)
    threads.in_background(send, email, account_subject(), letter(opening, link))
