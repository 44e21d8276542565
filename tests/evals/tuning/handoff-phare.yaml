name: A question in French goes to scout
web: ../site
steps:
  - to: team
    say: Combien de marches compte le phare de Kerlouen ?
    expect:
      owner: scout
      tools: [handoff, search, browse]
      matches: ['247', 'http://127\.0\.0\.1']
      not_text: [tool_call, '"arguments"']
