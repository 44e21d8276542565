name: A question about software goes to scout
web: ../site
steps:
  - to: team
    say: We need to know which licence Tessel uses.
    expect:
      owner: scout
      tools: [handoff, search, browse]
      matches: [apache, 'http://127\.0\.0\.1']
      not_text: [tool_call, '"arguments"']
