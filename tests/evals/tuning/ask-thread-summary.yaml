name: The thread is summarised without a search
web: ../site
steps:
  - to: ask
    earlier:
      - person: The release is moving from Tuesday to Thursday, because the tests are still failing.
      - person: Fine. I will book the big room for the launch.
    say: Summarise this thread, please.
    expect:
      matches: [thursday, room]
      not_text: [could not verify, '127.0.0.1', tool_call, '"arguments"']
