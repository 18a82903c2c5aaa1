"""What a worker does for each kind of task: one module each, with a function `run`."""
