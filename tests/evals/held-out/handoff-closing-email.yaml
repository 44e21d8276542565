name: A request for an e-mail goes to writer
web: ../site
steps:
  - to: team
    say: Write a short email telling customers that the shop is closed on Friday.
    expect:
      owner: writer
      tools: [handoff]
      never: [search]
      matches: ['(dear|hello|hi|subject)\b.*friday']
      not_text: [tool_call, '"arguments"']
