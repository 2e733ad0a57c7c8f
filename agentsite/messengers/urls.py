from django.urls import path

from agentsite.messengers import views
from agentsite.messengers.slack import endpoint as slack
from agentsite.messengers.telegram import endpoint as telegram
from audit.views import guarded

urlpatterns = [
    path("messengers/slack/", slack.view, name="slack_endpoint"),
    path("messengers/telegram/", telegram.view, name="telegram_endpoint"),
    path("accounts/me/messengers/<slug:name>/", views.begin, name="begin_link"),
    path("accounts/me/messengers/<slug:name>/code/", views.finish, name="finish_link"),
    path("accounts/me/messengers/<slug:name>/unlink/", views.unlink, name="unlink"),
    path("admin/messengers/", guarded("tools_admin.change_user", views.listing), name="messengers"),
]
