from django.contrib import admin
from django.urls import path

from chat.views.inbox import pages

for_staff = admin.site.admin_view

urlpatterns = [
    path("", for_staff(pages.listing), name="inbox"),
    path("<uuid:id>/", for_staff(pages.conversation), name="inbox_conversation"),
]
