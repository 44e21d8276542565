# yaml-language-server: $schema=.schema/fleet.json
# What the bots share. Each bot has a file beside this one. Run `baton check` after an edit.

# With no `models`, Baton uses the provider whose key is in the environment or in .env, else Ollama.
# models:
#   default: anthropic/claude-sonnet-5-6

# With no `search`, the bots search Wikipedia. For the whole web, add an engine.
# search:
#   - api: brave # reads BRAVE_API_KEY
#   - api: wikipedia

# In a chat, anyone who is not listed is a guest, except the full members of a connected Slack.
# people:
#   owner: { role: admin, matrix: "@owner:example.org" }

budget: # US dollars
  per_day: 5
  per_trigger: 1 # enough for a research panel of four at once

rooms:
  team:
    bots: [lead, scout, writer]
    lead: lead
