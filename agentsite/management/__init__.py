"""The commands of `agentsite`, and what they share."""
