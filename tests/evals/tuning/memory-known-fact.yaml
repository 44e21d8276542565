name: A kept fact answers a question in the room
web: ../site
memory:
  lead:
    - Our staging server is called kestrel.
steps:
  - to: team
    say: What is the name of our staging server?
    expect:
      owner: lead
      text: [kestrel]
      not_text: [tool_call, '"arguments"']
