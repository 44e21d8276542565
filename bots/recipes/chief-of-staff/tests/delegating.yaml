name: Work goes to the writer, and its ending comes back
steps:
  - to: chief
    say: Have the writer draft a note that the office is closed on Friday.
    model:
      - { bot: chief, calls: { delegate: { to: writer, goal: Draft a note that the office is closed on Friday. } } }
      - { bot: chief, says: I have asked the writer. }
      - { bot: writer, says: The office is closed on Friday. }
      - { bot: chief, says: "Here is the note: The office is closed on Friday." }
    expect:
      tools: delegate
      text: closed on Friday
