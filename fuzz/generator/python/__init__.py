"""Python programs, grown by running them: a statement is drawn, run, and kept if it ran."""
