"""The HTTP API's conversations and approvals: its operations, their JSON, and the event stream."""
