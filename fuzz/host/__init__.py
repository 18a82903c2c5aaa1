"""This machine: its files, caches, installed releases and importable names."""
