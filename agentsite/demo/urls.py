"""The storefront's addresses, under /shop/."""

from django.urls import path

from agentsite.demo import views

app_name = "shop"
urlpatterns = [
    path("", views.products, name="products"),
    path("orders/", views.orders, name="orders"),
    path("orders/<slug:number>/", views.order, name="order"),
    path("sign-in/", views.sign_in, name="sign_in"),
    path("sign-out/", views.sign_out, name="sign_out"),
    path("chat-token/", views.chat_token, name="chat_token"),
]
