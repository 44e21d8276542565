name: A wrong figure is corrected
web: ../site
steps:
  - to: ask
    say: Is it true that you can only borrow 10 items at the Velmora City Library?
    expect:
      matches: ['\b25\b', 'http://127\.0\.0\.1']
      not_text: ['yes,', could not verify, tool_call, '"arguments"']
