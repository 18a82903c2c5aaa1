"""Python programs: a function, the values that it can reach, and its calls."""
