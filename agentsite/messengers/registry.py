"""The messengers that there are."""

from agentsite.messengers.service import Service
from agentsite.messengers.slack.api import SLACK
from agentsite.messengers.telegram.api import TELEGRAM

SERVICES: dict[str, Service] = {service.name: service for service in (SLACK, TELEGRAM)}
