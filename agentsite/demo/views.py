"""The storefront. It stands for a company's own website, so its sign-in is not Agentsite's."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from agentsite.demo import load, website
from agentsite.demo.models import Customer, Product

COOKIE, SIGNED_IN_FOR = "demo_shop_customer", timedelta(hours=12)
View = Callable[..., HttpResponse]


def shop_view(view: View) -> View:
    """Serve it only under `serve --demo`, with `request.customer` set to whoever is signed in."""

    @never_cache
    @wraps(view)
    def served(request: Any, **parts: str) -> HttpResponse:
        if not settings.SERVES_DEMO_SHOP:
            raise Http404
        number = request.get_signed_cookie(COOKIE, None, max_age=SIGNED_IN_FOR)
        request.customer = Customer.objects.filter(number=number).first()
        return view(request, **parts)

    return served


@shop_view
def products(request: Any) -> HttpResponse:
    return render(request, "shop/products.html", {"products": Product.objects.order_by("pk")})


@shop_view
def orders(request: Any) -> HttpResponse:
    if not request.customer:
        return redirect_to_login(request.path, "shop:sign_in")
    own = request.customer.order_set.prefetch_related("products").order_by("-placed_on")
    return render(request, "shop/orders.html", {"orders": own})


@shop_view
def order(request: Any, number: str) -> HttpResponse:
    if not request.customer:
        return redirect_to_login(request.path, "shop:sign_in")
    found = get_object_or_404(request.customer.order_set, number=number)
    return render(request, "shop/order.html", {"order": found})


@shop_view
def sign_in(request: Any) -> HttpResponse:
    """The password is 64 random bits and cannot be changed, so guesses need no counting."""
    email = request.POST.get("email", load.SHOPPER).strip().lower()
    password = request.POST.get("password", "").strip()
    if email != load.SHOPPER or not constant_time_compare(password, load.password_for(email)):
        context = {"email": email, "is_refused": request.method == "POST"}
        return render(request, "shop/sign_in.html", context)
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    response = redirect(wanted if is_ours else "shop:orders")
    response.set_signed_cookie(
        COOKIE,
        get_object_or_404(Customer, email=email).number,
        path=reverse("shop:products"),
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )
    return response


@shop_view
@require_POST
def sign_out(request: Any) -> HttpResponse:
    response = redirect("shop:products")
    response.delete_cookie(COOKIE, path=reverse("shop:products"))
    return response


@shop_view
def chat_token(request: Any) -> HttpResponse:
    token = website.token_for(request.customer) if request.customer else ""
    return HttpResponse(token, content_type="text/plain")
