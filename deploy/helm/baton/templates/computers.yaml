{{- range $computer, $own := .Values.computers }}
{{- $settings := mergeOverwrite (deepCopy $.Values.computerDefaults) $own }}
{{- $name := include "baton.computerName" (list $ $computer) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "baton.labels" (list $ "computer") | nindent 4 }}
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "baton.selector" (list $ "computer") | nindent 6 }}
      baton/computer: {{ quote $computer }}
  template:
    metadata:
      labels:
        {{- include "baton.labels" (list $ "computer") | nindent 8 }}
        baton/computer: {{ quote $computer }}
    spec:
      {{- include "baton.pod" $ | nindent 6 }}
      # The pod's own first process then reaps what commands leave behind.
      shareProcessNamespace: true
      containers:
        - name: computer
          # The pod is the sandbox. It holds its own token, and none of the fleet's secrets.
          args:
            - computer
            - --join=http://{{ include "baton.name" $ }}:{{ $.Values.service.port }}
            - --dir=/data
            - --no-sandbox
            - --allow={{ join "," $settings.allow }}
          {{- include "baton.container" (list $ $settings.image) | nindent 10 }}
          env:
            - { name: HOME, value: /data }
            - { name: BATON_LOG_FORMAT, value: {{ $.Values.logFormat }} }
            {{- include "baton.secretVariable" (list "BATON_COMPUTER_TOKEN" $settings.token) | nindent 12 }}
          resources: {{- toYaml $settings.resources | nindent 12 }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            - { name: shm, mountPath: /dev/shm }
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: {{ $settings.persistence.existingClaim | default $name | quote }}
        - { name: tmp, emptyDir: {} }
        # Chromium outgrows the usual 64 MB.
        - { name: shm, emptyDir: { medium: Memory, sizeLimit: 512Mi } }
---
{{ include "baton.claim" (list $ $name "computer" $settings.persistence) }}
{{- end }}
