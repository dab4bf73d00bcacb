"""Rewriting a query, for the checks that can mend what they find."""
