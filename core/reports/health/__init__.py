"""The health report. It calls no model, and a part that is down is its news."""
