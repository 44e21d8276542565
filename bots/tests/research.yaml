# `baton test` plays this with the replies under `model`. `baton test --real` asks your own model.
name: A question of fact goes to scout
steps:
  - to: team
    say: Please look up how tall the Eiffel Tower is, with a source.
    model:
      - { bot: lead, calls: { handoff: { to: scout, note: "Find the Eiffel Tower's height, with a source." } } }
      - { bot: scout, calls: { search: { queries: [Eiffel Tower height] } } }
      - { bot: scout, calls: { browse: { urls: ["https://example.org/tower"] } } }
      - { bot: scout, says: "It is 330 m tall: https://example.org/tower" }
    tools: # what they answer; no real search is made
      search: "The Eiffel Tower, https://example.org/tower"
      browse:
        pages:
          - { url: "https://example.org/tower", text: The Eiffel Tower is 330 m tall. }
    expect:
      owner: scout
      tools: [handoff, search, browse]
      text: ["330", example.org/tower]
