name: The room hands a draft to writer
web: ../site
steps:
  - to: team
    say: Please draft a two-sentence welcome note for our new office in Lisbon.
    expect:
      owner: writer
      tools: [handoff]
      never: [search]
      matches: ['welcom.*lisbon|lisbon.*welcom']
      not_text: [tool_call, '"arguments"']
