"""Holding what a small model says to what has happened in the conversation."""
