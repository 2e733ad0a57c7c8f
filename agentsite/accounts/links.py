from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from chat import address
from tools_admin.models import User


def password_link(user: User) -> str:
    """Works once, for three days."""
    key = urlsafe_base64_encode(str(user.pk).encode())
    token = default_token_generator.make_token(user)
    return address.of_site() + reverse("set_password", args=[key, token])
