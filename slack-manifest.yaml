# Create the app from this file at https://api.slack.com/apps. docs/slack.md has the steps.
display_information:
  name: threadquery
  description: Ask your databases. Read-only, with the query shown under every answer.
features:
  bot_user:
    display_name: threadquery
    always_online: true
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  agent_view:
    agent_description: Ask your databases in plain words. It only reads, and shows its queries.
  slash_commands:
    - command: /threadquery
      description: Ask a question about your data
      usage_hint: a question, or help
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read # hear mentions
      - im:history # hear direct messages
      - channels:history # hear follow-ups without a mention, in public channels
      - groups:history # and in private ones
      - commands # /threadquery
      - chat:write # answer
      - assistant:write # suggest questions in the assistant pane
      - files:read # read attached documents
      - files:write # attach and delete results, charts and reports
      - im:write # send a private answer
      - channels:read # learn whether a public channel is shared with outsiders
      - groups:read # the same for a private channel
      - mpim:read # and for a group direct message
      - users:read # learn whether a schedule's owner is still a colleague
      - users:read.email # tell the model and row rules who is asking
      - usergroups:read # use user groups as roles
settings:
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  event_subscriptions:
    bot_events:
      - app_mention
      - app_home_opened
      - message.im
      - message.channels
      - message.groups
