name: A price that is no longer charged is denied
web: ../site
steps:
  - to: ask
    say: Does it cost 5 euros to cross the Velmora Harbour Bridge?
    expect:
      matches: ['free|abolished|no toll', 'http://127\.0\.0\.1']
      not_text: ['yes,', could not verify, tool_call, '"arguments"']
