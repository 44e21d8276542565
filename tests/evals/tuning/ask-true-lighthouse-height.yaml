name: A true figure is confirmed
web: ../site
steps:
  - to: ask
    say: Is Skarn Lighthouse really 47 metres tall?
    expect:
      matches: ['\b47\b', '^(yes|true|correct|(the )?(skarn|tower|lighthouse))', 'http://127\.0\.0\.1']
      not_text: [could not verify, tool_call, '"arguments"']
