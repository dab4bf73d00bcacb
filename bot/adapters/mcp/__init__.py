"""The Model Context Protocol: our tools and `ask`, for any agent."""
