"""A form that a browser sends again, by a double click or a reload, gets its first answer again.

Django masks the CSRF token anew for each page, so two equal requests are one form sent twice.
An answer can hold a new token or a session's cookie. It is encrypted with a key made from its
request, which is stored nowhere, so not even the site's own keys open it.
"""

import base64
import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac

from agentsite.accounts.models import Submission
from tools_admin.lib import threads

ANSWER_LASTS = timedelta(minutes=5)
LONGEST_WAIT_SECONDS = 45  # A proxy usually gives up after 60.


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

    def claim(self) -> bool:
        """Whether this request is the first, and so the one to act."""
        now = timezone.now()
        Submission.objects.filter(expires_at__lt=now).delete()
        old = Submission.objects.filter(sent_at__lt=now - ANSWER_LASTS)
        old.exclude(answer="").update(answer="")
        defaults = {"sent_at": now, "expires_at": now + self.lasts}
        return Submission.objects.get_or_create(key=self.key, defaults=defaults)[1]

    def finish(self, request: Any, response: HttpResponse) -> None:
        """After an error or a download, the same form may be sent again."""
        is_download = response.streaming or "Content-Disposition" in response
        if response.status_code >= 400 or is_download:
            self.row.delete()
        else:
            answer = json.dumps(asdict(Answer.of(request, response)))
            self.row.update(answer=self.cipher.encrypt(answer.encode()).decode())

    def first_answer(self) -> Answer | None:
        sealed = self.row.values_list("answer", flat=True).first()
        return Answer(**json.loads(self.cipher.decrypt(sealed))) if sealed else None

    def wait(self, until: float) -> bool:
        """Wait while the first request is at work. Return whether it ended in time."""
        while self.row.filter(answer=None).exists():
            if time.monotonic() > until:
                return False
            threads.release_connection()
            time.sleep(0.1)
        return True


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
            request.claimed_form.finish(request, response)
        # Made afresh, since the session's middleware deletes a cookie that signing in has replaced.
        return request.first_answer.as_response() if request.first_answer else response

    def process_view(self, request: Any, view: Any, *_: Any) -> HttpResponse | None:
        if not is_page_form(request, view):
            return None
        form, until = SentForm(request), time.monotonic() + LONGEST_WAIT_SECONDS
        while not form.claim():
            if not form.wait(until):
                return already_sent(request, is_at_work=True)
            if (answer := form.first_answer()) and answer.is_for(request):
                request.first_answer = answer
                return HttpResponse()
            if form.row.exclude(answer=None).exists():
                return already_sent(request)
        request.claimed_form = form
        return None


def already_sent(request: Any, *, is_at_work: bool = False) -> HttpResponse:
    context = {"is_at_work": is_at_work, "is_console": request.path.startswith("/admin/")}
    return render(request, "already_sent.html", context, status=409)
