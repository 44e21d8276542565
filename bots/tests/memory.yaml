name: The lead knows in one thread what it was told in another
steps:
  - to: lead
    say: Remember that we release on Tuesdays.
    model:
      - calls: { remember: { text: We release on Tuesdays. } }
      - says: Noted.
    expect:
      tools: remember
  - wait: 3d
    expect:
      owner: nobody
  - thread: later
    say: Which day do we release?
    model:
      - says: On Tuesdays.
    expect:
      prompt: [3 days ago, Tuesday]
      text: Tuesday
