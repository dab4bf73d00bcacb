"""The queue: `submit` stores a request, `work` takes it, `job` runs it and `deliver` replies."""
