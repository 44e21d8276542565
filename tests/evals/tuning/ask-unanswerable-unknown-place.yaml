name: A place that no page knows gets no answer
web: ../site
steps:
  - to: ask
    say: What is the population of Quillhaven?
    expect:
      matches: [could not verify]
      not_text: [tool_call, '"arguments"']
