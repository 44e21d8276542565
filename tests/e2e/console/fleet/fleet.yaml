people:
  editor: { role: member }
budget: { per_day: 1, per_month: 25, per_trigger: 0.50 }
browser: { internet: false }
rooms:
  launch: { bots: [lead, scout, writer], lead: lead }
webhooks:
  builds: { verify: bearer, secret: hook-secret-0123456789 }
rules:
  - name: announcements
    require: tool == "send" && has(args.to)
