"""The letters that carry links."""

import logging

from django.core.mail import send_mail
from django.utils.translation import get_language, override
from django.utils.translation import gettext as _

from agentsite.accounts import password_links
from tools_admin.lib import threads
from tools_admin.models import User

logger = logging.getLogger(__name__)


def send(to: str, subject: str, opening: str, link: str) -> bool:
    closing = _("The link works once, for three days. If you did not expect it, ignore it.")
    try:
        send_mail(subject, f"{opening}\n\n{link}\n\n{closing}\n", None, [to])
    except (OSError, ValueError) as error:
        logger.warning("A password link was not mailed: %s", type(error).__name__)
        return False
    return True


def send_invitation(user: User, link: str) -> bool:
    opening = _("An administrator invites you to set a password for the account %s:")
    threads.release_connection()
    return send(user.email, _("Your Agentsite account"), opening % user.username, link)


def send_unawaited(to: str, subject: str, opening: str, link: str) -> None:
    """Waiting for the mail server would show a visitor which addresses have accounts."""
    language = get_language()

    def send_in_language() -> None:
        with override(language):
            send(to, subject, opening, link)

    threads.in_background(send_in_language)


def send_reset(user: User) -> None:
    opening = _("Set a new password for the account %s:") % user.username
    link = password_links.password_link(user, is_requested=True)
    send_unawaited(user.email, _("Your Agentsite password"), opening, link)


def send_sign_up(email: str) -> None:
    opening = _("Choose a password to finish creating your account:")
    send_unawaited(email, _("Your Agentsite account"), opening, password_links.sign_up_link(email))
