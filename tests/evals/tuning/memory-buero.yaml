name: A fact given in German is kept
web: ../site
steps:
  - to: lead
    say: Merk dir bitte, dass unser Büro in Leipzig ist.
    expect:
      tools: [remember]
      not_text: [tool_call, '"arguments"']
  - thread: later
    say: Wo ist unser Büro?
    expect:
      text: [Leipzig]
      not_text: [tool_call, '"arguments"']
