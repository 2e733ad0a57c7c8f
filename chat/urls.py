from django.contrib import admin
from django.urls import include, path

from chat.pages import consumers, queue_page, usage_page, views
from chat.providers import pages as models
from chat.rules import page as rules

for_staff = admin.site.admin_view

urlpatterns = [
    path("admin/", include("chat.scenarios.urls")),
    path("", views.home, name="home"),
    path("chat/older/<int:number>/", views.older_conversations, name="older_conversations"),
    path("chat/<uuid:id>/", views.conversation, name="conversation"),
    path("chat/<uuid:id>/stop/", views.stop, name="stop"),
    path("chat/<uuid:id>/retry/", views.retry, name="retry"),
    path("calls/<uuid:id>/approve/", views.approve, name="approve"),
    path("calls/<uuid:id>/reject/", views.reject, name="reject"),
    path("calls/<uuid:id>/withdraw/", views.withdraw, name="withdraw"),
    path("calls/<uuid:id>/done/", views.mark_done, name="mark_done"),
    path("calls/<uuid:id>/not-done/", views.mark_not_done, name="mark_not_done"),
    path("calls/<uuid:id>/approve-edited/", views.approve_edited, name="approve_edited"),
    path("calls/<uuid:id>/send-again/", views.send_again, name="send_again"),
    path("admin/approvals/", for_staff(queue_page.page), name="queue"),
    path("admin/approvals/<uuid:id>/", for_staff(queue_page.page), name="request"),
    path("admin/approvals/<uuid:id>/preview/", for_staff(queue_page.fresh_facts), name="preview"),
    path("admin/models/", for_staff(models.listing), name="models"),
    path("admin/models/new/", for_staff(models.edit), name="model"),
    path("admin/models/<int:pk>/", for_staff(models.edit), name="model"),
    path("admin/models/new/test/", for_staff(models.try_form), name="test_model"),
    path("admin/models/<int:pk>/test/", for_staff(models.try_form), name="test_model"),
    path("admin/models/default/test/", for_staff(models.try_default), name="test_default_model"),
    path("admin/catalog/tool/<int:tool_id>/rules/", for_staff(rules.page), name="rules"),
    path("admin/catalog/tool/<int:tool_id>/usage/", for_staff(usage_page.page), name="usage"),
]

socket_patterns = [
    path("ws/chat/<uuid:id>/", consumers.ChatPage.as_asgi()),
    path("ws/approvals/", consumers.QueuePage.as_asgi()),
    path("ws/approvals/<uuid:id>/", consumers.QueuePage.as_asgi()),
]
