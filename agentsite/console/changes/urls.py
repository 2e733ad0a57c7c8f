from django.contrib import admin
from django.urls import path

from agentsite.console.changes import views
from tools_admin.catalog.removal import KINDS

for_staff = admin.site.admin_view

urlpatterns = [
    path(f"{kind}/<int:pk>/{name}/", for_staff(view), {"kind": kind}, name=f"{name}_{kind}")
    for kind in KINDS
    for name, view in [("rename", views.rename), ("remove", views.remove)]
]
urlpatterns.append(path("agent/<int:pk>/export/", for_staff(views.export), name="export_agent"))
