name: An answer whose quote is not on the page is withheld
steps:
  - to: verify
    from: guest
    say: Is the Eiffel Tower made of gold?
    model:
      - calls: { search: { queries: [Eiffel Tower] } }
      - calls: { browse: { urls: ["https://example.org/tower"] } }
      - &gold
        calls:
          answer:
            text: True. It is solid gold.
            evidence: [{ url: "https://example.org/tower", quote: The tower is made of solid gold. }]
      - *gold
    tools:
      search: "The Eiffel Tower, https://example.org/tower"
      browse:
        pages:
          - { url: "https://example.org/tower", title: The Eiffel Tower, text: The Eiffel Tower is made of wrought iron. }
    expect:
      not_text: solid gold
