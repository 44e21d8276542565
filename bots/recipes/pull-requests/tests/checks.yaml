name: A commit whose checks fail wakes the shepherd once
steps:
  - webhook: github
    headers: { x-github-event: workflow_run }
    body: { action: completed, workflow_run: { name: lint, conclusion: failure, head_branch: login, head_sha: a1 } }
    model:
      - says: No task belongs to it.
    expect: { owner: shepherd }
  - webhook: github
    headers: { x-github-event: workflow_run }
    body: { action: completed, workflow_run: { name: tests, conclusion: failure, head_branch: login, head_sha: a1 } }
    expect: { owner: nobody }
  - webhook: github
    headers: { x-github-event: workflow_run }
    body: { action: completed, workflow_run: { name: tests, conclusion: success, head_branch: login, head_sha: b2 } }
    expect: { owner: nobody }
