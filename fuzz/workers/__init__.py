"""The processes that run programs, and the protocol that reaches them."""
