name: A question in Chinese is answered in Chinese
web: ../site
steps:
  - to: ask
    say: 青岚湖大桥有多长？
    expect:
      matches: ['2,?380 ?米', 'http://127\.0\.0\.1']
      not_text: [could not verify, tool_call, '"arguments"']
