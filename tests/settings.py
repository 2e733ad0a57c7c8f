"""The real settings, cut off from the developer's own data folder, database and model."""

import atexit
import gc
import os
import shutil
import tempfile

gc.set_threshold(50_000)  # As the command does.

for name in list(os.environ):
    is_ours = name.startswith(("AGENTSITE_", "OPENAI_")) or name in {"DATABASE_URL", "REDIS_URL"}
    if is_ours and not name.startswith("AGENTSITE_TEST_"):
        del os.environ[name]

os.environ["AGENTSITE_DATA_DIR"] = tempfile.mkdtemp()
atexit.register(shutil.rmtree, os.environ["AGENTSITE_DATA_DIR"], ignore_errors=True)
if os.environ.get("AGENTSITE_TEST_ON_POSTGRESQL"):
    os.environ["DATABASE_URL"] = os.environ["AGENTSITE_TEST_DATABASE_URL"]

from agentsite.settings import *  # noqa: E402, F403
from agentsite.settings import AGENTSITE_DATA_DIR, database  # noqa: E402

if database["ENGINE"] == "agentsite.server.sqlite":
    # A file, because tools run in threads with connections of their own.
    database["TEST"] = {"NAME": AGENTSITE_DATA_DIR / "test.sqlite3"}
    database["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each test client would begin by reading the size and age of every static file.
WHITENOISE_AUTOREFRESH = True
# Never the built-in model by accident. Tests that want an answer point this at a scripted one.
OPENAI_BASE_URL = "unset"
