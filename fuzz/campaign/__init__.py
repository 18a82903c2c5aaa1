"""A campaign: the main process, which feeds workers and alone writes the store."""
