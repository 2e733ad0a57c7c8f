"""Everything is configured through the environment; docs/settings.md lists the variables."""

import sys
import warnings
from email.utils import quote
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from agentsite import environment as env
from agentsite import storage_config, translations
from agentsite.accounts import config as accounts
from agentsite.messengers import config as messengers

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
# The files of the API's own page. As an installed app, Ninja would load Django's test tools and
# Jinja into every worker and command.
NINJA = Path(find_spec("ninja").origin).parent  # type: ignore[arg-type, union-attr]

AGENTSITE_DATA_DIR = env.data_folder()
SECRET_KEY = env.key(AGENTSITE_DATA_DIR / "secret.key", size=48)
AGENTSITE_ENCRYPTION_KEY = env.key(AGENTSITE_DATA_DIR / "encryption.key")
AGENTSITE_AUDIT_KEY = env.key(AGENTSITE_DATA_DIR / "audit.key")

AGENTSITE_NAME = env.line("AGENTSITE_NAME", "Agentsite")
AGENTSITE_LOGO = env.image("AGENTSITE_LOGO")

AGENTSITE_LEASE_SECONDS = env.number("AGENTSITE_LEASE_SECONDS", 30)
AGENTSITE_DRAIN_SECONDS = env.number("AGENTSITE_DRAIN_SECONDS", 60)
AGENTSITE_MCP_SESSIONS = env.count("AGENTSITE_MCP_SESSIONS", 32)
AGENTSITE_MCP_IDLE_SECONDS = env.number("AGENTSITE_MCP_IDLE_SECONDS", 600)
AGENTSITE_METRICS_TOKEN = env.token("AGENTSITE_METRICS_TOKEN")
AGENTSITE_MESSAGES_PER_MINUTE = env.count("AGENTSITE_MESSAGES_PER_MINUTE", 30)
AGENTSITE_CALLS_PER_MINUTE = env.count(
    "AGENTSITE_CALLS_PER_MINUTE", 10 * AGENTSITE_MESSAGES_PER_MINUTE
)
AGENTSITE_FILES_MB_PER_USER = env.count("AGENTSITE_FILES_MB_PER_USER", 500)
AGENTSITE_APPROVAL_HOURS = env.number("AGENTSITE_APPROVAL_HOURS", 24)
AGENTSITE_HANDOFF_MINUTES = env.number("AGENTSITE_HANDOFF_MINUTES", 10)
AGENTSITE_VISITOR_HANDOFFS_PER_HOUR = env.count("AGENTSITE_VISITOR_HANDOFFS_PER_HOUR", 100)
AGENTSITE_RETENTION_DAYS = env.text("AGENTSITE_RETENTION_DAYS") and env.number(
    "AGENTSITE_RETENTION_DAYS", 0
)
AGENTSITE_BUILTIN_MODEL = env.text("AGENTSITE_BUILTIN_MODEL")
AGENTSITE_BUILTIN_THREADS = (
    env.count("AGENTSITE_BUILTIN_THREADS", 1) if env.text("AGENTSITE_BUILTIN_THREADS") else 0
)
AGENTSITE_EMBEDDING_MODEL = env.text("AGENTSITE_EMBEDDING_MODEL")
AGENTSITE_EMBEDDING_BASE_URL = env.address("AGENTSITE_EMBEDDING_BASE_URL", ["http", "https"])
AGENTSITE_EMBEDDING_API_KEY = env.text("AGENTSITE_EMBEDDING_API_KEY")
AGENTSITE_EMBEDDING_QUERY_PREFIX = env.text("AGENTSITE_EMBEDDING_QUERY_PREFIX")
AGENTSITE_EMBEDDING_PASSAGE_PREFIX = env.text("AGENTSITE_EMBEDDING_PASSAGE_PREFIX")
AGENTSITE_EMBEDDING_BATCH_SIZE = min(env.count("AGENTSITE_EMBEDDING_BATCH_SIZE", 32), 256)
AGENTSITE_EMBEDDING_PRICE = env.price("AGENTSITE_EMBEDDING_PRICE")
AGENTSITE_EMBEDDING_SECONDS = min(env.number("AGENTSITE_EMBEDDING_SECONDS", 2), 5)
OPENAI_BASE_URL = env.text("OPENAI_BASE_URL")
OPENAI_API_KEY = env.text("OPENAI_API_KEY")
OPENAI_MODEL = env.text("OPENAI_MODEL")
AGENTSITE_CONTEXT_WINDOW = env.text("AGENTSITE_CONTEXT_WINDOW") and env.count(
    "AGENTSITE_CONTEXT_WINDOW", 0
)
AGENTSITE_MODEL_SEES = env.text("AGENTSITE_MODEL_SEES") and env.choice(
    "AGENTSITE_MODEL_SEES", ["yes", "no"], ""
)
AGENTSITE_CURRENCY = env.text("AGENTSITE_CURRENCY") or "USD"

AGENTSITE_WEBHOOK_URL = env.address("AGENTSITE_WEBHOOK_URL", ["https", "http"])
if AGENTSITE_WEBHOOK_URL:
    AGENTSITE_WEBHOOK_KEY = env.key(AGENTSITE_DATA_DIR / "webhook.key")
SMTP_PORTS = {"smtp+tls": 587, "smtp+ssl": 465, "smtp": 25}
AGENTSITE_EMAIL_URL = env.address("AGENTSITE_EMAIL_URL", list(SMTP_PORTS))
if AGENTSITE_EMAIL_URL:
    globals().update(environ.Env.email_url_config(AGENTSITE_EMAIL_URL))
    smtp = urlsplit(AGENTSITE_EMAIL_URL)
    EMAIL_BACKEND = "agentsite.server.smtp.EmailBackend"
    EMAIL_PORT = smtp.port or SMTP_PORTS[smtp.scheme]
DEFAULT_FROM_EMAIL = env.text("AGENTSITE_EMAIL_FROM") or "agentsite@localhost"
if env.text("AGENTSITE_NAME") and "<" not in DEFAULT_FROM_EMAIL:
    DEFAULT_FROM_EMAIL = f'"{quote(AGENTSITE_NAME)}" <{DEFAULT_FROM_EMAIL}>'
EMAIL_TIMEOUT = 10
AGENTSITE_MESSENGERS = {"slack": messengers.slack(), "telegram": messengers.telegram()}

AGENTSITE_TOOL_MODULES = env.names("AGENTSITE_TOOL_MODULES")
AGENTSITE_APPS = env.names("AGENTSITE_APPS")
if AGENTSITE_TOOL_MODULES or AGENTSITE_APPS:
    sys.path.append(str(Path.cwd()))

SERVES_DEMO_SHOP = False  # `serve --demo` sets it.

DEBUG = False
AGENTSITE_URL = env.text("AGENTSITE_URL").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if AGENTSITE_URL:
    public = urlsplit(AGENTSITE_URL)
    if public.scheme not in {"http", "https"} or not public.hostname or public.path:
        raise ImproperlyConfigured("AGENTSITE_URL must look like https://agents.example.com.")
    ALLOWED_HOSTS.append(f"[{public.hostname}]" if ":" in public.hostname else public.hostname)
    CSRF_TRUSTED_ORIGINS = [AGENTSITE_URL]
    if public.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
        # Without this header a request counts as secure: see asgi.py.
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_SSL_HOST = public.netloc
        SECURE_HSTS_SECONDS = 365 * 24 * 3600
        # HSTS for subdomains, and preloading, would bind hosts that are not this site's.
        SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Whether MCP servers' providers can fetch the site's description of itself from AGENTSITE_URL.
AGENTSITE_CLIENT_DOCUMENT = env.choice("AGENTSITE_CLIENT_DOCUMENT", ["on", "off"], "on") == "on"
# Whether the site can fetch MCP clients' descriptions of themselves. If not, they register.
AGENTSITE_FETCH_CLIENTS = env.choice("AGENTSITE_FETCH_CLIENTS", ["on", "off"], "on") == "on"
AGENTSITE_GATEWAY_ORIGINS = env.origins("AGENTSITE_GATEWAY_ORIGINS")
# Cookies ignore ports, so Django's usual names would clash with other projects on localhost.
SESSION_COOKIE_NAME = "agentsite_session"
CSRF_COOKIE_NAME = "agentsite_csrf"

INSTALLED_APPS = [
    "agentsite",
    "unfold",
    "django.contrib.admin.apps.SimpleAdminConfig",  # urls.py loads the console's pages.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "audit",
    "tools_admin",
    "chat",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "agentsite.accounts",
    "agentsite.messengers",
    "agentsite.demo",
    *AGENTSITE_APPS,
]
MIDDLEWARE = [
    "agentsite.server.csp.middleware",
    "django.middleware.security.SecurityMiddleware",
    "agentsite.websites.cors.middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "agentsite.websites.widget_sign_in.Middleware",
    "agentsite.accounts.submit_once.Middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "chat.views.time_zones.middleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "agentsite.accounts.known_browsers.middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "chat.views.signed_out.middleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "audit.middleware.record_refusals",
    "agentsite.server.admission.middleware",
]
# A form has a dozen fields for each parameter, and one for each user that is granted a tool.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 50_000
ROOT_URLCONF = "agentsite.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates", NINJA / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "agentsite.server.branding.context",
            ]
        },
    }
]
STATIC_URL = "/static/"
AGENTSITE_LOGO_URL = "/logo" if AGENTSITE_LOGO else STATIC_URL + "agentsite/icon.svg"
STATICFILES_DIRS = [ASSETS / "static", NINJA / "static"]
WHITENOISE_USE_FINDERS = True
# WhiteNoise's responses are synchronous, which for small files costs nothing.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
database: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": AGENTSITE_DATA_DIR / "db.sqlite3",
}
if url := env.text("DATABASE_URL"):
    if urlsplit(url).scheme not in {"postgres", "postgresql", "sqlite"}:
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql://.")
    database = environ.Env.db_url_config(url)
if database["ENGINE"].endswith("sqlite3"):
    # Writers queue at BEGIN instead of failing in mid-transaction, and readers never wait.
    database["ENGINE"] = "agentsite.server.sqlite"
    database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 20}
    database["OPTIONS"]["init_command"] = "PRAGMA secure_delete=ON"
else:
    database["ENGINE"] = "agentsite.server.postgresql"
    database.setdefault("OPTIONS", {}).update(pool={"min_size": 1, "max_size": 10})
    database["OPTIONS"].setdefault("connect_timeout", 5)
DATABASES = {"default": database}

STORAGES = {
    "default": storage_config.default_storage(AGENTSITE_DATA_DIR),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

REDIS_URL = env.text("REDIS_URL")
TASK_APP = "agentsite.celery.app"
# A process that also serves the pages has time for half as many. More would slow them all.
CELERY_WORKER_CONCURRENCY = env.count("AGENTSITE_WORKER_THREADS", 128 if REDIS_URL else 64)
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_TASK_DEFAULT_QUEUE = "agentsite"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
if REDIS_URL:
    CELERY_BROKER_URL = REDIS_URL
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 5}
    # The sweeper resends a lost task. Keeping a copy in Redis would cost each two round trips.
    CELERY_BROKER_TRANSPORT_OPTIONS["ack_emulation"] = False
    if urlsplit(REDIS_URL).scheme == "rediss":
        # Alone among the clients, Celery's would accept any certificate.
        CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
    CELERY_WORKER_PREFETCH_MULTIPLIER = 1
else:
    CELERY_BROKER_URL = "memory://localhost/"
    CELERY_BROKER_TRANSPORT = "agentsite.server.memory_broker:Transport"
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0

AUTH_USER_MODEL = "tools_admin.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ["UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword"]
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "landing"
AGENTSITE_OIDC = accounts.oidc()
AGENTSITE_SIGN_UP = accounts.sign_up_is_open()
AGENTSITE_SIGN_UP_GROUPS = accounts.entries("AGENTSITE_SIGN_UP_GROUPS")
ACCOUNT_ADAPTER = "agentsite.accounts.adapter.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"  # An address is never stored before it can be trusted.
ACCOUNT_REAUTHENTICATION_METHODS = ["password"]
ACCOUNT_SESSION_REMEMBER = True
# None by network address: behind a proxy everyone has the same, and would be locked out together.
ACCOUNT_RATE_LIMITS = {
    "login": None,
    "login_failed": None,  # See accounts/throttle.py.
    "reset_password": "3/15m/key",
    "signup": "100/h/key",
}
MFA_ADAPTER = "agentsite.accounts.mfa.TwoStepAdapter"
MFA_FORMS = {"authenticate": "agentsite.accounts.mfa.CodeForm"}
MFA_TOTP_ISSUER = env.text("AGENTSITE_NAME")  # Without one, allauth gives the host.
MFA_TOTP_TOLERANCE = 1
SOCIALACCOUNT_ADAPTER = "agentsite.accounts.oidc.provider.ProviderAdapter"
# allauth counts letters in the cache. In the database, they hold across processes and restarts.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "accounts_cacheentry",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

LANGUAGE_CODE = "en"
AGENTSITE_TRANSLATIONS = env.folder("AGENTSITE_TRANSLATIONS")
LANGUAGES, LOCALE_PATHS = translations.load(AGENTSITE_TRANSLATIONS, AGENTSITE_DATA_DIR / "locale")
LANGUAGES_BIDI = translations.RIGHT_TO_LEFT
LANGUAGE_COOKIE_NAME, LANGUAGE_COOKIE_AGE = "agentsite_language", 365 * 24 * 3600
TIME_ZONE = env.time_zone("AGENTSITE_TIME_ZONE")

UNFOLD = {
    "SITE_TITLE": AGENTSITE_NAME,
    "SITE_HEADER": AGENTSITE_NAME,
    "SITE_ICON": AGENTSITE_LOGO_URL,
    "SITE_FAVICONS": [{"rel": "icon", "href": AGENTSITE_LOGO_URL}],
    "SHOW_HISTORY": False,
    "STYLES": [f"{STATIC_URL}agentsite/{name}.css" for name in ["shared", "console"]],
    "SCRIPTS": [f"{STATIC_URL}agentsite/{name}.js" for name in ["preferences", "console"]],
    "SIDEBAR": {"navigation": "agentsite.console.navigation.sidebar"},
    "COLORS": {
        "primary": {
            "50": "#f0fdfa",
            "100": "#ccfbf1",
            "200": "#99f6e4",
            "300": "#5eead4",
            "400": "#2dd4bf",
            "500": "#14b8a6",
            "600": "#0f766e",
            "700": "#115e59",
            "800": "#134e4a",
            "900": "#0b3b38",
            "950": "#042f2e",
        }
    },
}

AGENTSITE_LOG_FORMAT = env.choice("AGENTSITE_LOG_FORMAT", ["plain", "json"], "plain")
AGENTSITE_LOG_LEVEL = env.choice(
    "AGENTSITE_LOG_LEVEL",
    ["warning", "info", "debug"],
    "info" if AGENTSITE_LOG_FORMAT == "json" else "warning",
)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "agentsite.server.log_format.Plain"},
        "json": {"()": "agentsite.server.log_format.Json"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": AGENTSITE_LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "agentsite": {"level": AGENTSITE_LOG_LEVEL.upper()},
        "chat": {"level": AGENTSITE_LOG_LEVEL.upper()},
        "django": {"handlers": [], "level": "ERROR"},
        # Failed connections surface as errors where they matter.
        "psycopg.pool": {"level": "ERROR"},
        # Its warnings quote addresses, which can hold keys.
        "urllib3": {"level": "ERROR"},
        "httpx2": {"level": "WARNING"},
    },
}
