name: A date is given in words
web: ../site
steps:
  - to: ask
    say: When is the Velmora Marathon held?
    expect:
      matches: [second sunday, september, 'http://127\.0\.0\.1']
      not_text: [could not verify, tool_call, '"arguments"']
