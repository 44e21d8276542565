name: A detail is found low on a page
web: ../site
steps:
  - to: ask
    say: What is the default port of the Tessel server?
    expect:
      matches: ['7419', 'http://127\.0\.0\.1']
      not_text: [could not verify, tool_call, '"arguments"']
