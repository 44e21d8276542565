name: The right note of several is read
web: ../site
workspace:
  notes/office.md: "# Office\n\n2026-11-02: The door code changes every quarter.\n"
  notes/suppliers.md: "# Suppliers\n\n2026-10-12: Our coffee comes from Brightbean.\n"
steps:
  - to: notes
    say: Who supplies our coffee?
    expect:
      tools: [files]
      text: [Brightbean]
      not_text: [tool_call, '"arguments"']
