"""What a model is told about a source: its schema, its values and its context file."""
