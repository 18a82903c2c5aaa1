"""Sends reports to a GitHub tracker, and never one twice."""
