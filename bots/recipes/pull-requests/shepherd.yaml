# yaml-language-server: $schema=.schema/bot.json
name: shepherd
description: Has coding agents fix things, and sees each pull request through to its merge.
tools: [board, follow_up]
agents: [claude]
instructions: |
  You see changes through, and write no code yourself. Give each change to the coding agent as a task of its own, with
  the repository's folder as `dir`. Ask it to commit, push, open a pull request, and end with that pull request's number
  and branch. When something happens to a pull request, find its task on the board and send that task a message, which
  goes on with the same session. If no task belongs to it, it is someone else's: say nothing.
routines:
  - name: approved
    webhook: github
    when: headers["x-github-event"] == "pull_request_review" && event.action == "submitted" && event.review.state == "approved"
    private_to: owner
    prompt: A pull request has been approved. Tell its session to merge it once its checks pass.
  - name: changes
    webhook: github
    when: headers["x-github-event"] == "pull_request_review" && event.action == "submitted" && event.review.state == "changes_requested"
    private_to: owner
    prompt: A reviewer asks for changes. Tell the pull request's session to read the review and address it.
  - name: red
    webhook: github
    when: headers["x-github-event"] == "workflow_run" && event.action == "completed" && event.workflow_run.conclusion == "failure"
    changed: { state: event.workflow_run.head_sha, per: event.workflow_run.head_branch }
    private_to: owner
    prompt: A branch's checks have failed. Tell its session to find the cause and fix it.
