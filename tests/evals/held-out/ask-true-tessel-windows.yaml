name: A true claim about software is confirmed
web: ../site
steps:
  - to: ask
    say: Someone told me Tessel 4.2 dropped 32-bit Windows. Is that right?
    expect:
      matches: ['^(yes|true|correct)|removed|dropped', 'http://127\.0\.0\.1']
      not_text: [still supports, not been removed, did not, could not verify, tool_call, '"arguments"']
