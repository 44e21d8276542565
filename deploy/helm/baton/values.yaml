# docs/deploying.md explains these. Nothing secret belongs here: name a Secret instead.

# More than 1 needs `database`.
replicaCount: 1

# Built from deploy/Dockerfile. The tag defaults to the chart's appVersion.
image:
  repository: baton
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The contents of fleet.yaml: models, people, rooms, rules and the rest.
fleet: {}

# Bots by name, each as its keys or as the text of its file (--set-file bots.scout=scout.yaml).
# With no fleet and no bots, the starter fleet runs.
bots: {}

# Skills by name, each as the text of its SKILL.md, as `files: {PATH: TEXT}`,
# or as `existingConfigMap: NAME` with `keys: [SKILL.md]`.
skills: {}

# A ConfigMap that holds fleet.yaml and the bots' files, in place of `fleet` and `bots`.
existingConfigMap: ""

# Secrets whose keys become the fleet's environment: whatever its files name as ${VAR},
# and with `database` also BATON_TOKEN and BATON_SECRET_KEY.
existingSecrets: []

# PostgreSQL, in place of SQLite. Give a Secret that holds the URL, or a URL with no password
# and PGPASSWORD in one of `existingSecrets`.
database:
  existingSecret: ""
  key: url
  url: ""

# The volume for SQLite and the fleet's own computer. It is kept on uninstall.
persistence:
  size: 5Gi
  storageClass: ""
  existingClaim: ""

# Where people reach the fleet, for the links that it gives them. Defaults to the ingress's host.
publicUrl: ""

# How long calls under way get to finish when a pod stops.
drainSeconds: 25

logFormat: json

# Computers by name, each a pod of its own. `shared` is the one that bots use by default.
#   shared:
#     token: { existingSecret: baton-computers, key: shared }
# Any key of `computerDefaults` can be set on each.
computers: {}
computerDefaults:
  image:
    repository: baton-computer
    tag: ""
    pullPolicy: IfNotPresent
  allow: [files, shell, browser, desktop]
  persistence:
    size: 10Gi
    storageClass: ""
    existingClaim: ""
  resources:
    requests: { cpu: 100m, memory: 512Mi }
    limits: { memory: 3Gi }

resources:
  requests: { cpu: 50m, memory: 128Mi }
  limits: { memory: 1Gi }

service:
  type: ClusterIP
  port: 7700

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: true
  # Who may reach the fleet's port, besides its computers, as NetworkPolicy peers. Empty is anyone.
  from: []
  # Where computers may go, besides DNS, the fleet and public addresses, as NetworkPolicy egress rules.
  computerEgress: []

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceMonitor:
  enabled: false
  # A token that can read /metrics and nothing else.
  token:
    existingSecret: ""
    key: token
  interval: 30s
  labels: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# For the fleet's pods alone, such as OTEL_EXPORTER_OTLP_ENDPOINT or files for ${file:PATH}.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
