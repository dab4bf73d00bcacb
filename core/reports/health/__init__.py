"""The health report. It calls no model, and it reports any part that is down."""
