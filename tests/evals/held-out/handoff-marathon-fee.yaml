name: A request to look something up goes to scout
web: ../site
steps:
  - to: team
    say: Can someone look up the entry fee for the Velmora Marathon?
    expect:
      owner: scout
      tools: [handoff, search, browse]
      matches: ['\b65\b', 'http://127\.0\.0\.1']
      not_text: [tool_call, '"arguments"']
