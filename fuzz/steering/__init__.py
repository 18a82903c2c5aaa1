"""Decides which programs are worth a compile, from what a target has shown so far."""
