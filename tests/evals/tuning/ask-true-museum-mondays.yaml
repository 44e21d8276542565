name: A true claim is confirmed
web: ../site
steps:
  - to: ask
    say: Is it true that the Velmora Maritime Museum is closed on Mondays?
    expect:
      matches: ['^(yes|true|correct)|is closed on mondays', 'http://127\.0\.0\.1']
      not_text: [not closed, could not verify, tool_call, '"arguments"']
