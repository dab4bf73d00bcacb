"""Schedules and watches: how they are made, when they are due, and what they post."""
