name: The morning's plan reads the calendar with no approval
steps:
  - routine: planner/morning
    model:
      - calls: { request: { url: "https://calendar.example.org/owner/calendar/", method: REPORT, body: <calendar-query/> } }
      - calls: { board: { action: add, text: Prepare the budget review, owner: owner, priority: high, deadline: 4h } }
      - says: "Today: the budget review at 14:00. First, prepare it."
    tools:
      request: "BEGIN:VEVENT\nDTSTART:20270104T140000Z\nSUMMARY:Budget review\nEND:VEVENT"
    expect:
      tools: [request, board]
      text: budget review
