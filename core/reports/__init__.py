"""Written reports, health, watches, and the choice of a chart."""
