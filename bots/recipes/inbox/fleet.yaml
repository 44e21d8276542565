# yaml-language-server: $schema=.schema/fleet.json
timezone: UTC # such as Europe/Berlin

people:
  owner:
    role: admin
    # matrix: "@owner:example.org" # or your id on slack or discord
    email: owner@example.org
    mailbox: # it is only read
      imap: imaps://mail.example.org
      password: ${OWNER_MAIL}

rules:
  - name: calendar # a CalDAV REPORT only reads
    allow: tool == "request" && args.method == "REPORT" && args.host == "calendar.example.org"
