from chat.models.budgets import Budget, BudgetWarning
from chat.models.calls import OPEN_CALL, Call, Check, Decision, ErasedCall, ResultPage, in_words
from chat.models.conversations import OPEN_TURN, Conversation, Message, Turn, status_after
from chat.models.notifications import Notification
from chat.models.scenarios import OPEN_ATTEMPT, Attempt, Recording, Run, Scenario
