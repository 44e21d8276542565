name: Two findings are both given
web: ../site
steps:
  - to: ask
    say: Did the Velmora tram reduce car traffic?
    expect:
      matches: ['council|12', 'institute|independent|study', 'http://127\.0\.0\.1']
      not_text: [could not verify, tool_call, '"arguments"']
