name: A request becomes a task, and a newsletter wakes nobody
steps:
  - mail: owner
    body: { from: news@example.com, subject: This week's offers, automatic: true }
  - wait: 10m
    expect: { owner: nobody }
  - mail: owner
    body: { from: legal@example.com, subject: The lease, text: Please sign the lease by tomorrow noon., automatic: false }
  - wait: 10m
    model:
      - calls: { board: { action: add, text: Sign the lease for legal, owner: owner, priority: high, deadline: 24h } }
      - says: Added.
    expect:
      tools: board
  - to: planner
    say: "!tasks all"
    expect:
      text: lease
