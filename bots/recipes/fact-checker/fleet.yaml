# yaml-language-server: $schema=.schema/fleet.json
# With no `search`, the bot searches Wikipedia. For the whole web, add an engine.
# search:
#   - api: brave # reads BRAVE_API_KEY
#   - api: wikipedia

budget: # US dollars, X's fees included
  per_day: 5
  guests_per_day: 4
  per_trigger: 0.25

limits:
  guest_rate: 5/1h
