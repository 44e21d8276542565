name: A decision is written down
web: ../site
workspace: {}
steps:
  - to: notes
    say: Note down that we chose Postgres for the billing service.
    expect:
      tools: [files]
      files: [Postgres]
      not_text: [tool_call, '"arguments"']
