"""Simulate calls, meetings and training conversations from read speech."""
