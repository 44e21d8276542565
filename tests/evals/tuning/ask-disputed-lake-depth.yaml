name: Two measurements are both given
web: ../site
steps:
  - to: ask
    say: How deep is Lake Orsa?
    expect:
      matches: ['143', '168', 'http://127\.0\.0\.1']
      not_text: [could not verify, tool_call, '"arguments"']
