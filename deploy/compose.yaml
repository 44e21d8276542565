# Runs the fleet in ../bots, with its variables in .env beside this file:
#   docker compose --file deploy/compose.yaml up --build
# docs/deploying.md says how to add the computer.
name: baton

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  restart: unless-stopped

services:
  fleet:
    <<: *confined
    image: baton
    build: { context: .., dockerfile: deploy/Dockerfile, target: fleet }
    env_file: [{ path: .env, required: false }]
    environment:
      BATON_FLEET: /fleet
      BATON_DRAIN: 25s
    ports: ["127.0.0.1:7700:7700"]
    volumes: ["../bots:/fleet:ro", "fleet:/data"]
    stop_grace_period: 45s

  computer:
    <<: *confined
    profiles: [computer]
    image: baton-computer
    build: { context: .., dockerfile: deploy/Dockerfile, target: computer }
    environment:
      BATON_JOIN: http://fleet:7700
      BATON_COMPUTER_TOKEN: ${COMPUTER_TOKEN:-}
    volumes: ["computer:/data"]
    init: true
    shm_size: 512mb
    mem_limit: 3g

volumes:
  fleet:
  computer:
