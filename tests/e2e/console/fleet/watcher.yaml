name: watcher
description: Watches the builds, and speaks only when one fails.
instructions: Say which build failed, and why.
routines:
  - name: failures
    webhook: builds
    when: event.conclusion == "failure"
    prompt: A build has failed. Say so if it matters.
