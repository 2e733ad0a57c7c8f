"""Where files are kept, for the settings: the data folder, or the bucket that one address names."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from agentsite import environment as env

NAME = "AGENTSITE_STORAGE_URL"
OPTIONS = {"region": "us-east-1", "addressing": "path"}
# It never quotes the value, which holds a secret.
MALFORMED = (
    f"{NAME} must look like https://KEY:SECRET@s3.example.com/BUCKET, "
    "with any / in the secret written as %2F."
)


def default_storage(data_folder: Path) -> dict[str, Any]:
    if url := env.text(NAME):
        return {"BACKEND": "tools_admin.storage.bucket.Bucket", "OPTIONS": bucket_at(url)}
    options = {"location": data_folder / "files"}
    return {"BACKEND": "tools_admin.storage.folder.Folder", "OPTIONS": options}


def bucket_at(url: str) -> dict[str, str]:
    """The keys are required: without them the client would go looking for some."""
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in {"https", "http"} and parts.hostname and parts.port != 0
    except ValueError:
        raise ImproperlyConfigured(MALFORMED) from None
    bucket, _, prefix = parts.path.strip("/").partition("/")
    if not (is_address and parts.username and parts.password and bucket):
        raise ImproperlyConfigured(MALFORMED)
    options = OPTIONS | dict(parse_qsl(parts.query))
    if options.keys() != OPTIONS.keys() or options["addressing"] not in {"path", "virtual"}:
        raise ImproperlyConfigured(f"{NAME} takes only region=NAME and addressing=path or virtual.")
    return {
        "endpoint_url": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        "access_key": unquote(parts.username),
        "secret_key": unquote(parts.password),
        "bucket_name": bucket,
        "location": unquote(prefix),
        "region_name": options["region"],
        "addressing_style": options["addressing"],
    }
