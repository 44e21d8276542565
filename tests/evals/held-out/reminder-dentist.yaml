name: A reminder is asked for in the room
web: ../site
steps:
  - to: team
    say: In 3 hours, ping me about calling the dentist.
    expect:
      tools: [follow_up]
      not_text: [tool_call, '"arguments"']
  - wait: 179m
    expect:
      silent: true
  - wait: 2m
    expect:
      text: [dentist]
      not_text: [tool_call, '"arguments"']
