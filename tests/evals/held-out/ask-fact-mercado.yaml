name: A question in Spanish is answered in Spanish
web: ../site
steps:
  - to: ask
    say: '¿Abre los domingos el Mercado de San Telvio?'
    expect:
      matches: ['\bno\b|cerrado', domingo, 'http://127\.0\.0\.1']
      not_text: ['sí,', could not verify, tool_call, '"arguments"']
