{{- /* Runs the new image's validator on a copy of the new files, before anything is replaced. */ -}}
{{- $name := printf "%s-check" (include "baton.name" . | trunc 57 | trimSuffix "-") -}}
{{- /* A failed check is kept, so that its log can be read. */ -}}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  labels: {{- include "baton.labels" (list . "check") | nindent 4 }}
  annotations: {{- merge (dict "helm.sh/hook-output-log-policy" "hook-failed") $hook | toYaml | nindent 4 }}
spec:
  backoffLimit: 0
  # A missing Secret keeps the pod from ever starting.
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels: {{- include "baton.labels" (list . "check") | nindent 8 }}
    spec:
      {{- include "baton.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: check
          args: [check, --serve]
          {{- include "baton.fleetContainer" . | nindent 10 }}
      volumes:
        - { name: data, emptyDir: {} }
        {{- include "baton.fleetVolumes" (list . $name) | nindent 8 }}
{{- include "baton.configMaps" (list . $name (merge (dict "helm.sh/hook-weight" "-1") $hook)) }}
