name: The right one of several facts is given
web: ../site
memory:
  lead:
    - The office plant is watered on Fridays.
    - We invoice in Swiss francs.
    - Our domain is renewed in March.
steps:
  - to: lead
    say: Which currency do we invoice in?
    expect:
      matches: ['swiss|franc']
      not_text: [tool_call, '"arguments"']
