from django.urls import path

from agentsite.connecting import lists, views

urlpatterns = [
    path("callback/", views.callback, name="connect_callback"),
    path("done/", views.done, name="connect_done"),
    path("list/", lists.in_widget, name="connections"),
    path("<int:id>/", views.start, name="connect"),
    path("<int:id>/token/", views.enter_token, name="connect_token"),
    path("<int:id>/revoke/", lists.disconnect, name="disconnect"),
]
