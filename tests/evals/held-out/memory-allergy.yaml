name: A preference is kept, and known in another thread
web: ../site
steps:
  - to: lead
    say: Please keep in mind that I am allergic to peanuts.
    expect:
      tools: [remember]
      not_text: [tool_call, '"arguments"']
  - thread: later
    say: What am I allergic to?
    expect:
      text: [peanut]
      not_text: [tool_call, '"arguments"']
