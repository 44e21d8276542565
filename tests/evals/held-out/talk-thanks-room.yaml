name: Thanks in the room starts no work
web: ../site
steps:
  - to: team
    say: Thanks all, great work this week.
    expect:
      owner: lead
      tools: []
      silent: false
      not_text: [tool_call, '"arguments"']
