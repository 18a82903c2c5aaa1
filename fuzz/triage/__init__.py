"""From a failing program to a finding: recognise, reduce, diagnose, and write the repro."""
