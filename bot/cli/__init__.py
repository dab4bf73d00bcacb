"""The threadquery command: its arguments, the shell, `serve`, `doctor` and `eval`."""
