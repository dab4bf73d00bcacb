"""A reply as Slack blocks, within Slack's limits."""
