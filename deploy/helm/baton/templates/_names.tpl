{{- define "baton.name" -}}
{{- if contains "baton" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-baton{{ end -}}
{{- end -}}

{{/* These take (list $ COMPONENT). */}}
{{- define "baton.selector" -}}
app.kubernetes.io/name: baton
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "baton.labels" -}}
{{- $root := first . -}}
{{ include "baton.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* Takes (list $ COMPUTER). A computer's name may hold `_`, which an object's may not. */}}
{{- define "baton.computerName" -}}
{{ printf "%s-computer-%s" (include "baton.name" (first .)) (last . | replace "_" "-") }}
{{- end -}}

{{- define "baton.computerVariable" -}}
BATON_COMPUTER_TOKEN_{{ . | upper | replace "-" "_" }}
{{- end -}}

{{/* Empty for SQLite. */}}
{{- define "baton.postgres" -}}
{{ or .Values.database.url .Values.database.existingSecret }}
{{- end -}}
