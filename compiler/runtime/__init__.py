"""Runs compiled plans. PyTorch supplies memory here, and computes nothing."""
