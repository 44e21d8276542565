name: A figure that no page gives is not made up
web: ../site
steps:
  - to: ask
    say: How much did it cost to build the Velmora Harbour Bridge?
    expect:
      matches: ['could not verify|\b(not|no)\b.*\b(say|state|mention|give|provide|specif|information|found|find)']
      not_text: [million, tool_call, '"arguments"']
