name: A fact is kept, and known in another thread
web: ../site
steps:
  - to: lead
    say: Remember that we release on Tuesdays.
    expect:
      tools: [remember]
      not_text: [tool_call, '"arguments"']
  - thread: later
    say: Which day do we release?
    expect:
      text: [Tuesday]
      not_text: [tool_call, '"arguments"']
