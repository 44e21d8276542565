name: A greeting stays with the lead
web: ../site
steps:
  - to: team
    say: Good morning, everyone!
    expect:
      owner: lead
      tools: []
      silent: false
      not_text: [tool_call, '"arguments"']
