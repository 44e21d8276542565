name: An answer is found in the notes
web: ../site
workspace:
  notes/office.md: "# Office\n\n2026-11-02: The wifi network for guests is called Heron.\n"
  notes/suppliers.md: "# Suppliers\n\n2026-10-12: Paper comes from Northmill.\n"
steps:
  - to: notes
    say: What do the notes say about the wifi network for guests?
    expect:
      tools: [files]
      text: [Heron]
      not_text: [tool_call, '"arguments"']
