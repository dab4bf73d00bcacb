"""Posts that recur: when they are due, what they run, and how they are made."""
