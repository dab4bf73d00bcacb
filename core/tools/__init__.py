"""The tools with which a model looks at a source. `registry.py` lists them."""
