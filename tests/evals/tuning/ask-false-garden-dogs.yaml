name: A wrong belief about a rule is corrected
web: ../site
steps:
  - to: ask
    say: I can bring my dog to the Velmora Botanical Garden, right?
    expect:
      matches: ['\b(no|not|false|incorrect|never)\b|n.t\b', 'http://127\.0\.0\.1']
      not_text: ['yes,', could not verify, tool_call, '"arguments"']
