from chat.models.attachments import Attachment
from chat.models.budgets import Budget, BudgetWarning
from chat.models.calls import (
    DUE_CALL,
    MOVING_CALL,
    OPEN_CALL,
    Call,
    CallKey,
    CallStatus,
    Check,
    Decision,
    ErasedCall,
    ResultPage,
    in_words,
)
from chat.models.conversations import (
    OPEN_TURN,
    WORKING_TURN,
    Conversation,
    Message,
    Turn,
    TurnStatus,
    name_for_customers,
    status_after,
)
from chat.models.handoffs import Handoff, HandoffStatus, Presence, StaffNote
from chat.models.notifications import Contact, Failure, Notification
from chat.models.scenarios import OPEN_ATTEMPT, Attempt, Recording, Run, Scenario, Suggestion
