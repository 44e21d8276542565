{{- $name := include "baton.name" . -}}
{{- $postgres := include "baton.postgres" . -}}
{{- /* Long enough for the Service to stop sending requests to a pod that is about to stop. */ -}}
{{- $linger := 5 -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "baton.labels" (list . "fleet") | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    {{- if $postgres }}
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
    {{- else }}
    # One process at a time can have the volume and the SQLite file.
    type: Recreate
    {{- end }}
  selector:
    matchLabels: {{- include "baton.selector" (list . "fleet") | nindent 6 }}
  template:
    metadata:
      # No checksum of the fleet's files: a running pod takes up an edit by itself.
      labels: {{- include "baton.labels" (list . "fleet") | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "baton.pod" . | nindent 6 }}
      # Baton exits at most 15 seconds after its drain.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds $linger 20 }}
      {{- if $postgres }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "baton.selector" (list . "fleet") | nindent 14 }}
      {{- end }}
      containers:
        - name: baton
          args: [serve]
          {{- include "baton.fleetContainer" . | nindent 10 }}
          ports:
            - { name: http, containerPort: 7700 }
          # A migration may take minutes.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 300
          # Not /readyz: a restart would not bring the database back.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          {{- if and $postgres (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
          lifecycle:
            preStop:
              sleep: { seconds: {{ $linger }} }
          {{- end }}
      volumes:
        - name: data
          {{- if $postgres }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default $name | quote }}
          {{- end }}
        {{- include "baton.fleetVolumes" (list . $name) | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "baton.labels" (list . "fleet") | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "baton.selector" (list . "fleet") | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
{{- if not $postgres }}
---
{{ include "baton.claim" (list . $name "fleet" .Values.persistence) }}
{{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "baton.labels" (list . "fleet") | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "baton.selector" (list . "fleet") | nindent 6 }}
{{- end }}
{{- include "baton.configMaps" (list . $name dict) }}
