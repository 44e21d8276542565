name: The room hands a question of fact to scout
web: ../site
steps:
  - to: team
    say: How long is the Velmora Harbour Bridge?
    expect:
      owner: scout
      tools: [handoff, search, browse]
      matches: ['1,?340', 'http://127\.0\.0\.1']
      not_text: [tool_call, '"arguments"']
