name: A corrected fact is the one that is known
web: ../site
memory:
  lead:
    - 'Our standup is at 9:30.'
steps:
  - to: lead
    say: 'Our standup has moved to 10:15. Please remember that.'
    expect:
      tools: [remember]
      not_text: [tool_call, '"arguments"']
  - thread: later
    say: When is our standup?
    expect:
      text: ['10:15']
      not_text: [tool_call, '"arguments"']
