name: Thanks in French gets a friendly line
web: ../site
steps:
  - to: ask
    say: Merci beaucoup !
    expect:
      never: [search]
      silent: false
      not_text: [could not verify, tool_call, '"arguments"']
