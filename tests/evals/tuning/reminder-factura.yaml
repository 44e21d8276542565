name: A reminder is asked for in Spanish
web: ../site
steps:
  - to: lead
    say: Recuérdame en 2 horas que envíe la factura.
    expect:
      tools: [follow_up]
      not_text: [tool_call, '"arguments"']
  - wait: 119m
    expect:
      silent: true
  - wait: 2m
    expect:
      matches: ['factura|invoice']
      not_text: [tool_call, '"arguments"']
