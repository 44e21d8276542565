{{/* What all pods share. It meets the restricted pod security level. */}}
{{- define "baton.pod" -}}
automountServiceAccountToken: false
# Kubernetes would otherwise add variables such as BATON_PORT, and every flag has a BATON_ variable.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
{{- with pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- range $key, $value := . }}
{{- with $value }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes (list $ IMAGE). */}}
{{- define "baton.container" -}}
{{- $image := last . -}}
image: {{ printf "%s:%s" $image.repository (default (first .).Chart.AppVersion $image.tag) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end -}}

{{/* Takes (list NAME (dict "existingSecret" … "key" …)). */}}
{{- define "baton.secretVariable" -}}
- name: {{ first . }}
  valueFrom:
    secretKeyRef:
      name: {{ (last .).existingSecret | quote }}
      key: {{ (last .).key | default "token" | quote }}
{{- end -}}

{{/* The check gets exactly the environment and the mounts that the fleet will. */}}
{{- define "baton.fleetContainer" -}}
{{ include "baton.container" (list . .Values.image) }}
env:
  - { name: HOME, value: /data }
  - { name: BATON_DATA, value: /data }
  - { name: BATON_LISTEN, value: "0.0.0.0:7700" }
  - { name: BATON_DRAIN, value: "{{ .Values.drainSeconds }}s" }
  - { name: BATON_LOG_FORMAT, value: {{ .Values.logFormat }} }
  {{- if include "baton.hasFleet" . }}
  - { name: BATON_FLEET, value: /fleet }
  {{- end }}
  {{- $ingress := .Values.ingress }}
  {{- $ingressUrl := printf "%s://%s" (ternary "http" "https" (empty $ingress.tlsSecret)) $ingress.host }}
  {{- with .Values.publicUrl | default (ternary $ingressUrl "" $ingress.enabled) }}
  - { name: BATON_PUBLIC_URL, value: {{ quote . }} }
  {{- end }}
  {{- if .Values.database.url }}
  - { name: BATON_DATABASE, value: {{ quote .Values.database.url }} }
  {{- else if .Values.database.existingSecret }}
  {{- include "baton.secretVariable" (list "BATON_DATABASE" .Values.database) | nindent 2 }}
  {{- end }}
  {{- if .Values.serviceMonitor.enabled }}
  {{- include "baton.secretVariable" (list "BATON_METRICS_TOKEN" .Values.serviceMonitor.token) | nindent 2 }}
  {{- end }}
  {{- range $name, $computer := .Values.computers }}
  {{- include "baton.secretVariable" (list (include "baton.computerVariable" $name) $computer.token) | nindent 2 }}
  {{- end }}
  {{- with .Values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with .Values.existingSecrets }}
envFrom:
  {{- range . }}
  - secretRef: { name: {{ quote . }} }
  {{- end }}
{{- end }}
resources: {{- toYaml .Values.resources | nindent 2 }}
volumeMounts:
  - { name: data, mountPath: /data }
  - { name: tmp, mountPath: /tmp }
  {{- if include "baton.hasFleet" . }}
  # Not by subPath, which would keep an edit from reaching a running pod.
  - { name: fleet, mountPath: /fleet, readOnly: true }
  {{- end }}
  {{- with .Values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}

{{/* All but `data`. Takes (list $ PREFIX), where the prefix is that of the ConfigMaps' names. */}}
{{- define "baton.fleetVolumes" -}}
{{- $root := first . -}}
{{- $prefix := last . -}}
- { name: tmp, emptyDir: {} }
{{- if include "baton.hasFleet" $root }}
- name: fleet
  projected:
    sources:
      - configMap:
          name: {{ $root.Values.existingConfigMap | default (printf "%s-fleet" $prefix) | quote }}
      {{- range $name, $skill := $root.Values.skills }}
      - configMap:
          {{- if and (kindIs "map" $skill) $skill.existingConfigMap }}
          name: {{ quote $skill.existingConfigMap }}
          items:
            {{- range $skill.keys | default (list "SKILL.md") }}
            - { key: {{ quote . }}, path: {{ printf "skills/%s/%s" $name . | quote }} }
            {{- end }}
          {{- else }}
          name: {{ $prefix }}-skills
          # A pod that outlives the removal of a skill must still get the other edits.
          optional: true
          items:
            {{- range $path, $_ := include "baton.skillFiles" $skill | fromJson }}
            - key: {{ include "baton.skillKey" (list $name $path) }}
              path: {{ printf "skills/%s/%s" $name $path | quote }}
            {{- end }}
          {{- end }}
      {{- end }}
{{- end }}
{{- with $root.Values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* Takes (list $ NAME COMPONENT PERSISTENCE). */}}
{{- define "baton.claim" -}}
{{- $persistence := last . -}}
{{- if not $persistence.existingClaim -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ index . 1 }}
  labels: {{- include "baton.labels" (list (first .) (index . 2)) | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote $persistence.size }}
{{- end -}}
{{- end -}}
