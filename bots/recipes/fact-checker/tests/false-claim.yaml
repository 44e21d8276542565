name: A stranger's question about a post gets a checked answer
steps:
  - to: verify
    from: guest
    earlier:
      - person: The Eiffel Tower is 500 m tall.
    say: Is that true?
    model:
      - calls: { search: { queries: [Eiffel Tower] } }
      - calls: { browse: { urls: ["https://example.org/tower"] } }
      - calls:
          answer:
            text: False. It is 330 m tall.
            evidence: [{ url: "https://example.org/tower", quote: The Eiffel Tower is 330 m tall. }]
      - says: SUPPORTED # the second reading
    tools:
      search: "The Eiffel Tower, https://example.org/tower"
      browse:
        pages:
          - { url: "https://example.org/tower", title: The Eiffel Tower, text: The Eiffel Tower is 330 m tall. }
    expect:
      text: "330"
