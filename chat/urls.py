from django.contrib import admin
from django.urls import include, path

from chat.live import consumers, inbox
from chat.live import outside_calls as live_calls
from chat.views import approvals, buttons, chat, files, outside_calls, rules, tool_usage
from chat.views import embedding_model as embeddings
from chat.views import language_models as models

for_staff = admin.site.admin_view

urlpatterns = [
    path("admin/", include("chat.views.scenarios.urls")),
    path("admin/inbox/", include("chat.views.inbox.urls")),
    path("", chat.home, name="home"),
    path("chat/list/", chat.conversation_list, name="conversation_list"),
    path("chat/abilities/", chat.abilities, name="abilities"),
    path("chat/<uuid:id>/", chat.conversation, name="conversation"),
    path("chat/<uuid:id>/before/<int:message_id>/", chat.earlier_messages, name="earlier"),
    path("chat/<uuid:id>/export.<str:format>", chat.download, name="export"),
    path("chat/for-files/", files.prepare, name="prepare_for_files"),
    path("chat/<uuid:id>/files/", files.attach, name="attach"),
    path("chat/<uuid:id>/files/<uuid:file_id>/", files.one, name="file"),
    path("chat/<uuid:id>/files/<uuid:file_id>/preview/", files.preview, name="file_preview"),
    path("chat/<uuid:id>/stop/", buttons.stop, name="stop"),
    path("chat/<uuid:id>/retry/", buttons.retry, name="retry"),
    path("chat/<uuid:id>/person/", buttons.ask_for_a_person, name="ask_for_a_person"),
    path("chat/<uuid:id>/stop-waiting/", buttons.stop_waiting, name="stop_waiting"),
    path("chat/<uuid:id>/regenerate/", buttons.regenerate, name="regenerate"),
    path("chat/<uuid:id>/rate/", buttons.rate, name="rate"),
    path("chat/<uuid:id>/rename/", buttons.rename, name="rename"),
    path("chat/<uuid:id>/delete/", buttons.delete, name="delete"),
    path("calls/", outside_calls.listing, name="outside_calls"),
    path("calls/<uuid:id>/", outside_calls.one, name="outside_call"),
    path("calls/<uuid:id>/approve/", buttons.approve, name="approve"),
    path("calls/<uuid:id>/reject/", buttons.reject, name="reject"),
    path("calls/<uuid:id>/ask/", buttons.ask, name="ask"),
    path("calls/<uuid:id>/withdraw/", buttons.withdraw, name="withdraw"),
    path("calls/<uuid:id>/answer/", buttons.answer, name="answer"),
    path("calls/<uuid:id>/done/", buttons.mark_done, name="mark_done"),
    path("calls/<uuid:id>/not-done/", buttons.mark_not_done, name="mark_not_done"),
    path("calls/<uuid:id>/approve-edited/", buttons.approve_edited, name="approve_edited"),
    path("calls/<uuid:id>/send-again/", buttons.send_again, name="send_again"),
    path("admin/approvals/", for_staff(approvals.page), name="queue"),
    path("admin/approvals/<uuid:id>/", for_staff(approvals.page), name="request"),
    path("admin/approvals/<uuid:id>/preview/", for_staff(approvals.fresh_facts), name="preview"),
    path("admin/approvals/<uuid:id>/outlook/", for_staff(approvals.outlook), name="outlook"),
    path("admin/models/", for_staff(models.listing), name="models"),
    path("admin/models/embeddings/", for_staff(embeddings.edit), name="embedding_model"),
    path(
        "admin/models/embeddings/status/",
        for_staff(embeddings.show_status),
        name="embedding_status",
    ),
    path(
        "admin/models/embeddings/test/", for_staff(embeddings.try_form), name="test_embedding_model"
    ),
    path("admin/models/embeddings/again/", for_staff(embeddings.start_again), name="embed_again"),
    path(
        "admin/models/embeddings/remove/",
        for_staff(embeddings.remove),
        name="remove_embedding_model",
    ),
    path("admin/models/new/", for_staff(models.edit), name="model"),
    path("admin/models/<int:pk>/", for_staff(models.edit), name="model"),
    path("admin/models/new/test/", for_staff(models.try_form), name="test_model"),
    path("admin/models/<int:pk>/test/", for_staff(models.try_form), name="test_model"),
    path("admin/models/default/test/", for_staff(models.try_default), name="test_default_model"),
    path("admin/catalog/tool/<int:tool_id>/rules/", for_staff(rules.page), name="rules"),
    path("admin/catalog/tool/<int:tool_id>/usage/", for_staff(tool_usage.page), name="usage"),
]

socket_patterns = [
    path("ws/chat/", consumers.HomePage.as_asgi()),
    path("ws/chat/<uuid:id>/", consumers.ChatPage.as_asgi()),
    path("ws/chat/calls/", live_calls.ListPage.as_asgi()),
    path("ws/chat/calls/<uuid:id>/", live_calls.CallPage.as_asgi()),
    path("ws/approvals/", consumers.QueuePage.as_asgi()),
    path("ws/approvals/<uuid:id>/", consumers.QueuePage.as_asgi()),
    path("ws/inbox/", inbox.InboxPage.as_asgi()),
    path("ws/inbox/count/", inbox.Count.as_asgi()),
    path("ws/inbox/<uuid:id>/", inbox.ConversationPage.as_asgi()),
]
