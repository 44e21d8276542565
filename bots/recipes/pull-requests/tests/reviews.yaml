name: An approval wakes the shepherd, and a comment or a push does not
steps:
  - webhook: github
    headers: { x-github-event: push }
    body: { ref: refs/heads/main }
    expect: { owner: nobody }
  - webhook: github
    headers: { x-github-event: pull_request_review }
    body: { action: submitted, review: { state: commented }, pull_request: { number: 12 } }
    expect: { owner: nobody }
  - webhook: github
    headers: { x-github-event: pull_request_review }
    body: { action: submitted, review: { state: approved }, pull_request: { number: 12, title: Fix the login page } }
    model:
      - calls: { board: { action: list } }
      - says: No task belongs to it.
    expect:
      owner: shepherd
      prompt: Fix the login page
      silent: true
