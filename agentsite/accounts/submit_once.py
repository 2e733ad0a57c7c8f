"""A form that a browser sends again, by a double click or a reload, gets its first answer again.

Django masks the CSRF token anew for each page, so two equal requests are one form sent twice.
An answer can hold a new token or a session's cookie. It is encrypted with a key made from its
request, which is stored nowhere, so not even the site's own keys open it.
"""

import base64
import hashlib
import json
import logging
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import DatabaseError, transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac

from agentsite.accounts.models import Submission
from tools_admin.lib import threads

logger = logging.getLogger(__name__)

ANSWER_LASTS = timedelta(minutes=5)
LONGEST_WAIT_SECONDS = 45  # A proxy usually gives up after 60.
# In bytes, for all but staff. A refused form repeats whatever was typed, which could fill the disk.
LARGEST_ANSWER = 200_000


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str]
    cookies: list[str]
    content: str
    # The browser's cookies before and after it, which signing in changes, and the user after it.
    before: list[str]
    after: list[str]
    user: int | None

    @classmethod
    def of(cls, request: Any, response: HttpResponse) -> "Answer":
        sent = {name: cookie.value for name, cookie in response.cookies.items()}
        return cls(
            response.status_code,
            dict(response.headers),
            [cookie.OutputString() for cookie in response.cookies.values()],
            base64.b64encode(response.content).decode(),
            browser_of(request.COOKIES),
            browser_of(request.COOKIES | sent),
            request.user.pk,
        )

    def is_for(self, request: Any) -> bool:
        """Only for the browser that it was meant for, and not once that has been signed out."""
        browser = browser_of(request.COOKIES)
        return request.user.pk == self.user if browser == self.after else browser == self.before

    def as_response(self) -> HttpResponse:
        content = base64.b64decode(self.content)
        response = HttpResponse(content, status=self.status, headers=self.headers)
        for cookie in self.cookies:
            response.cookies.load(cookie)
        return response


def browser_of(cookies: dict[str, str]) -> list[str]:
    names = [settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME]
    return [cookies.get(name, "") for name in names]


class SentForm:
    def __init__(self, request: Any) -> None:
        files = [(name, one.name, digest_of(one)) for name, one in uploads_of(request)]
        content = json.dumps([request.get_full_path(), list(request.POST.lists()), files])
        secret = salted_hmac("sent form", content, algorithm="sha512").digest()
        self.key, self.cipher = secret[:32].hex(), Fernet(base64.urlsafe_b64encode(secret[32:]))
        self.row = Submission.objects.filter(key=self.key)
        # Anyone can send forms without signing in, so little is kept of those.
        session_lasts = timedelta(seconds=settings.SESSION_COOKIE_AGE)
        self.lasts = session_lasts if request.user.is_authenticated else ANSWER_LASTS

    def claim(self) -> Submission | None:
        """The same form's earlier submission. If there is none, this request is the one to act."""
        now = timezone.now()
        defaults = {"sent_at": now, "expires_at": now + self.lasts}
        row, is_first = Submission.objects.get_or_create(key=self.key, defaults=defaults)
        return None if is_first else row

    @transaction.atomic  # On SQLite, only transactions wait their turn in order.
    def finish(self, request: Any, response: HttpResponse) -> None:
        """After an error or a download, the same form may be sent again."""
        is_download = response.streaming or "Content-Disposition" in response
        if response.status_code >= 400 or is_download:
            self.row.delete()
        elif len(response.content) > LARGEST_ANSWER and not request.user.is_staff:
            self.row.update(answer="")
        else:
            answer = json.dumps(asdict(Answer.of(request, response)))
            self.row.update(answer=self.cipher.encrypt(answer.encode()).decode())

    def opened(self, sealed: str) -> Answer:
        return Answer(**json.loads(self.cipher.decrypt(sealed)))


def sweep() -> None:
    """A job of the sweeper: empty old answers, and forget forms that have expired."""
    now = timezone.now()
    if (expired := Submission.objects.filter(expires_at__lt=now)).exists():
        expired.delete()
    old = Submission.objects.filter(sent_at__lt=now - ANSWER_LASTS).exclude(answer="")
    if old.exists():
        old.update(answer="")


def uploads_of(request: Any) -> list[tuple[str, Any]]:
    return [(name, one) for name, files in request.FILES.lists() for one in files]


def digest_of(upload: Any) -> str:
    digest = hashlib.file_digest(upload.file, "sha256").hexdigest()
    upload.seek(0)
    return digest


def is_page_form(request: Any, view: Any) -> bool:
    """Not what a script sends: it uses one CSRF token for many requests, and may mean to repeat."""
    return (
        request.method == "POST"
        and "text/html" in request.headers.get("Accept", "")
        and not getattr(view, "csrf_exempt", False)
        and settings.CSRF_COOKIE_NAME in request.COOKIES
        and "csrfmiddlewaretoken" in request.POST
    )


class Middleware:
    """Put it before the middleware that sets cookies, and the CSRF check.

    Signing in changes the CSRF cookie, after which that check would refuse the second request.
    """

    def __init__(self, respond: Callable[[Any], HttpResponse]) -> None:
        self.respond = respond

    def __call__(self, request: Any) -> HttpResponse:
        request.claimed_form = request.first_answer = None
        response = self.respond(request)
        if request.claimed_form:
            try:
                request.claimed_form.finish(request, response)
            except DatabaseError:  # What was done stands, and a new token is shown only here.
                logger.exception("A form's answer could not be stored")
        # Made afresh, since the session's middleware deletes a cookie that signing in has replaced.
        return request.first_answer.as_response() if request.first_answer else response

    def process_view(self, request: Any, view: Any, *_: Any) -> HttpResponse | None:
        if not is_page_form(request, view):
            return None
        form, until = SentForm(request), time.monotonic() + LONGEST_WAIT_SECONDS
        while first := form.claim():
            if first.answer == "" or first.sent_at < timezone.now() - ANSWER_LASTS:
                return already_sent(request)
            if first.answer:
                if not (answer := form.opened(first.answer)).is_for(request):
                    return already_sent(request)
                request.first_answer = answer
                return HttpResponse()
            if time.monotonic() > until:
                return already_sent(request, is_at_work=True)
            threads.release_connection()
            time.sleep(0.1)
        request.claimed_form = form
        return None


def already_sent(request: Any, *, is_at_work: bool = False) -> HttpResponse:
    context = {"is_at_work": is_at_work, "is_console": request.path.startswith("/admin/")}
    return render(request, "already_sent.html", context, status=409)
