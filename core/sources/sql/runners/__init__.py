"""The layers under the guard: a read-only session, a deadline and a bounded pool."""
