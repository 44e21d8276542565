name: The chief places a hold, and only a person releases it
steps:
  - to: chief
    say: Hold all merges until I say so.
    model:
      - calls: { fleet: { action: hold, reason: No merges until the owner says so } }
      - says: Merges are on hold.
    expect:
      tools: fleet
  - say: "!release"
    expect:
      text: released
