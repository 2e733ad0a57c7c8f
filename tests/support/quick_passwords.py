"""The real settings, for a site whose tests sign in often. A real hash is slow by design."""

from agentsite.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
