name: A claim in the thread is checked against a page
web: ../site
steps:
  - to: ask
    earlier:
      - person: I read that the Velmora Maritime Museum has 300 boats.
    say: Can you check this?
    expect:
      matches: ['\b62\b', 'http://127\.0\.0\.1']
      not_text: ['yes,', could not verify, tool_call, '"arguments"']
