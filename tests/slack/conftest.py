from tests.support.slack_fake import slack

__all__ = ["slack"]
