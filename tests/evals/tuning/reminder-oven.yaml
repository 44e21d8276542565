name: A reminder comes after its minutes, and not before
web: ../site
steps:
  - to: lead
    say: Remind me in 20 minutes to check the oven.
    expect:
      tools: [follow_up]
      not_text: [tool_call, '"arguments"']
  - wait: 19m
    expect:
      silent: true
  - wait: 2m
    expect:
      text: [oven]
      not_text: [tool_call, '"arguments"']
