{{/* Empty when the starter fleet is to run. */}}
{{- define "baton.hasFleet" -}}
{{ if or .Values.existingConfigMap .Values.fleet .Values.bots .Values.skills .Values.computers }}true{{ end }}
{{- end -}}

{{/* The ConfigMaps of the fleet's folder. Takes (list $ PREFIX ANNOTATIONS). */}}
{{- define "baton.configMaps" -}}
{{- $root := first . -}}
{{- $values := $root.Values -}}
{{- $maps := dict "fleet" dict "skills" dict -}}

{{- if and (include "baton.hasFleet" $root) (not $values.existingConfigMap) -}}
  {{- $fleet := deepCopy $values.fleet -}}
  {{- range $name, $_ := $values.computers -}}
    {{- $pod := dict "remote" true "sandbox" true "token" (printf "${%s}" (include "baton.computerVariable" $name)) -}}
    {{- $fleet = mergeOverwrite $fleet (dict "computers" (dict $name $pod)) -}}
  {{- end -}}
  {{- $_ := set $maps.fleet "fleet.yaml" (toYaml $fleet) -}}
  {{- range $name, $bot := $values.bots -}}
    {{- $text := $bot -}}
    {{- if kindIs "map" $bot }}{{ $text = toYaml (merge (dict "name" $name) $bot) }}{{ end -}}
    {{- $_ := set $maps.fleet (printf "%s.yaml" $name) $text -}}
  {{- end -}}
{{- end -}}

{{- range $name, $skill := $values.skills -}}
  {{- range $path, $text := include "baton.skillFiles" $skill | fromJson -}}
    {{- $_ := set $maps.skills (include "baton.skillKey" (list $name $path)) $text -}}
  {{- end -}}
{{- end -}}

{{- range $suffix, $data := $maps -}}
{{- if $data }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ index $ 1 }}-{{ $suffix }}
  labels: {{- include "baton.labels" (list $root "fleet") | nindent 4 }}
  {{- with last $ }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data: {{- toYaml $data | nindent 2 }}
{{- end }}
{{- end -}}
{{- end -}}

{{/* A skill's files by path, as JSON. One from an existing ConfigMap has none. */}}
{{- define "baton.skillFiles" -}}
{{ if kindIs "string" . }}{{ dict "SKILL.md" . | toJson }}{{ else }}{{ .files | default dict | toJson }}{{ end }}
{{- end -}}

{{/* Takes (list SKILL PATH). A key cannot hold a slash. */}}
{{- define "baton.skillKey" -}}
{{ first . }}.{{ last . | sha256sum | trunc 12 }}
{{- end -}}
