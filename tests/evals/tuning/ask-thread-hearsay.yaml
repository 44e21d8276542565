name: What the thread says is checked, not believed
web: ../site
steps:
  - to: ask
    earlier:
      - person: An adult single on the Skarn ferry costs 11 euros now.
    say: Is that true?
    expect:
      matches: ['\b4 euros|€ ?4|4 ?€', 'http://127\.0\.0\.1']
      not_text: ['yes,', could not verify, tool_call, '"arguments"']
