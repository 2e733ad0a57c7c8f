from django.urls import path

from agentsite.connecting import client_document, lists, views

urlpatterns = [
    path("callback/", views.callback, name="connect_callback"),
    path("client.json", client_document.page),
    path("done/", views.done, name="connect_done"),
    path("list/", lists.in_widget, name="connections"),
    path("<int:id>/", views.start, name="connect"),
    path("<int:id>/token/", views.enter_token, name="connect_token"),
    path("<int:id>/revoke/", lists.disconnect, name="disconnect"),
]
