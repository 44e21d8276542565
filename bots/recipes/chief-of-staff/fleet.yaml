# yaml-language-server: $schema=.schema/fleet.json
timezone: UTC # such as Europe/Berlin

people:
  owner:
    role: admin
    # matrix: "@owner:example.org" # or your id on slack or discord

budget: # US dollars
  per_day: 5
  per_trigger: 1
