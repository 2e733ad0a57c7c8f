"""What a browser may load and run on our pages: no inline script, and nothing from another host."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

STRICT = (
    "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "img-src 'self' data: blob:"
)
# Unfold's Alpine.js compiles its attributes with eval, and its templates have inline styles.
CONSOLE = f"{STRICT}; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'"


def middleware(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[..., HttpResponse]:
    def with_policy(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        policy = CONSOLE if request.path_info.startswith("/admin/") else STRICT
        if origins := getattr(response, "frame_ancestors", None):
            policy = policy.replace("ancestors 'none'", f"ancestors {' '.join(origins)}")
        # Browsers hold every redirect after a form to this rule, another site's own too.
        if getattr(response, "form_leads_away", False):
            policy = policy.replace("form-action 'self'; ", "")
        response.headers.setdefault("Content-Security-Policy", policy)
        # Looking up the host of a link that a model wrote would tell that host something.
        response.headers.setdefault("X-DNS-Prefetch-Control", "off")
        return response

    return with_policy
