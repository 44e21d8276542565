name: A question in German is answered in German
web: ../site
steps:
  - to: ask
    say: Wie lange dauert die Fahrt mit der Falkenhorn-Bergbahn?
    expect:
      matches: ['14 Minuten', 'http://127\.0\.0\.1']
      not_text: [could not verify, tool_call, '"arguments"']
