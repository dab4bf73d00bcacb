"""The parts of the queue: the store keeps each request and its place, and docket hands it out."""
