name: Thanks gets a friendly line, and no search
web: ../site
steps:
  - to: ask
    say: Thanks, that was helpful!
    expect:
      never: [search]
      silent: false
      not_text: [could not verify, tool_call, '"arguments"']
