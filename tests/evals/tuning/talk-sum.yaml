name: The lead does a small sum itself
web: ../site
steps:
  - to: lead
    say: What is 12 times 12?
    expect:
      tools: []
      text: ['144']
      not_text: [tool_call, '"arguments"']
