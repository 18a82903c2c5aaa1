"""Runs compiled plans. PyTorch supplies memory and random numbers here, and computes nothing."""
