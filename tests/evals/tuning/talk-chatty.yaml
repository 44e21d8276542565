name: Chat that asks nothing is not searched for
web: ../site
steps:
  - to: ask
    say: haha nice, you saved me a lot of time today
    expect:
      never: [search]
      silent: false
      not_text: [could not verify, tool_call, '"arguments"']
