# yaml-language-server: $schema=.schema/fleet.json
people:
  owner:
    role: admin
    # matrix: "@owner:example.org" # or your id on slack or discord

computers:
  laptop: { remote: true }

agents:
  claude: { command: claude-agent-acp, computer: laptop } # or codex-acp, gemini or opencode

webhooks:
  github: { verify: github, secret: "${GITHUB_WEBHOOK_SECRET}" }

rules:
  - name: merges # you approve each one, and `!hold merges` stops them all
    require: tool == "shell" && args.command.matches("\\b(pr|git) +merge\\b")

limits:
  task_deadline: 4h
