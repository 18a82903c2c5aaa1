"""What a worker can be asked, in `requests`, and one module that handles each."""
