from django.contrib import admin
from django.urls import path

from chat.views.inbox import buttons, pages

for_staff = admin.site.admin_view

urlpatterns = [
    path("", for_staff(pages.inbox_page), name="inbox"),
    path("<uuid:id>/", for_staff(pages.conversation), name="inbox_conversation"),
    path("<uuid:id>/before/<int:message_id>/", for_staff(pages.earlier), name="inbox_earlier"),
    path("<uuid:id>/tools/", for_staff(pages.call_form), name="inbox_tools"),
    path("<uuid:id>/take/", for_staff(buttons.take), name="inbox_take"),
    path("<uuid:id>/release/", for_staff(buttons.release), name="inbox_release"),
    path("<uuid:id>/pass/", for_staff(buttons.pass_on), name="inbox_pass"),
    path("<uuid:id>/reply/", for_staff(buttons.reply), name="inbox_reply"),
    path("<uuid:id>/note/", for_staff(buttons.note), name="inbox_note"),
    path("<uuid:id>/call/", for_staff(buttons.make_call), name="inbox_call"),
    path("<uuid:id>/withdraw/<uuid:call>/", for_staff(buttons.withdraw), name="inbox_withdraw"),
]
