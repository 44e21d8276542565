name: Two dates are both given
web: ../site
steps:
  - to: ask
    say: When was Dunmarrow Castle built?
    expect:
      matches: ['1260', '1185', 'http://127\.0\.0\.1']
      not_text: [could not verify, tool_call, '"arguments"']
