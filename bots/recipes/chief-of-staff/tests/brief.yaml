name: What is on the board is in the morning's brief
steps:
  - to: chief
    say: I must sign the lease by tomorrow. Put that on the board for me.
    model:
      - calls: { board: { action: add, text: Sign the lease, owner: owner, deadline: 24h } }
      - says: It is on the board.
    expect:
      tools: board
  - routine: chief/brief
    model:
      - calls: { board: { action: list } }
      - calls: { fleet: { action: status } }
      - says: "Due today: sign the lease."
    expect:
      prompt: [Sign the lease, writer is idle]
      text: lease
