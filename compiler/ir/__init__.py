"""The typed graph IR: dtypes, symbolic sizes, primitives, the verifier and the printer."""
