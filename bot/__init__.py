"""The process: its command line, its settings, the queue, and an adapter for each platform."""
