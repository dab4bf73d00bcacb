"""The SQL checks, one module for each kind of finding. `query.py` is what they are given."""
