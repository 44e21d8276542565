name: A figure is read from a table
web: ../site
steps:
  - to: ask
    say: How much is a monthly pass for the Skarn ferry?
    expect:
      matches: ['\b55\b', 'http://127\.0\.0\.1']
      not_text: [could not verify, tool_call, '"arguments"']
