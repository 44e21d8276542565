{{- /* What the schema cannot say. This file renders nothing. */ -}}

{{- /* Helm reads numbers as floats, so a long id has lost its last digits by now. Takes (list KEY VALUE). */ -}}
{{- define "baton.refuseRounded" -}}
  {{- $key := first . -}}
  {{- $value := index . 1 -}}
  {{- if or (kindIs "map" $value) (kindIs "slice" $value) -}}
    {{- range $inner, $item := $value }}{{ include "baton.refuseRounded" (list (printf "%s.%v" $key $inner) $item) }}{{ end -}}
  {{- else if and (kindIs "float64" $value) (gt $value 9007199254740991.0) -}}
    {{- fail (printf "%s: put this id in quotes, or Helm rounds it" $key) -}}
  {{- end -}}
{{- end -}}

{{- $values := .Values -}}
{{- include "baton.refuseRounded" (list "fleet" $values.fleet) -}}
{{- include "baton.refuseRounded" (list "bots" $values.bots) -}}

{{- if and (gt (int $values.replicaCount) 1) (not (include "baton.postgres" .)) -}}
  {{- fail "replicaCount: more than 1 needs PostgreSQL. Set database.existingSecret or database.url" -}}
{{- end -}}
{{- if and $values.database.url $values.database.existingSecret -}}
  {{- fail "database.url: cannot stand beside database.existingSecret" -}}
{{- end -}}
{{- if regexMatch "^[^/]*//[^/@]*:[^/@]+@|[?&]password=" $values.database.url -}}
  {{- fail "database.url: holds a password. Put the URL in a Secret, and set database.existingSecret" -}}
{{- end -}}
{{- if and (include "baton.postgres" .) (not $values.existingSecrets) (not $values.extraEnv) -}}
  {{- fail "existingSecrets: with PostgreSQL, name a Secret that holds BATON_TOKEN and BATON_SECRET_KEY" -}}
{{- end -}}
{{- if and $values.existingConfigMap (or $values.fleet $values.bots) -}}
  {{- fail "existingConfigMap: cannot stand beside fleet or bots" -}}
{{- end -}}
{{- range $name, $bot := $values.bots -}}
  {{- if eq $name "fleet" -}}
    {{- fail "bots.fleet: its file would be fleet.yaml. Choose another name" -}}
  {{- else if and (kindIs "map" $bot) $bot.name (ne (toString $bot.name) $name) -}}
    {{- fail (printf "bots.%s.name: differs from its key. Remove it" $name) -}}
  {{- end -}}
{{- end -}}
{{- if and $values.ingress.enabled (not $values.ingress.host) -}}
  {{- fail "ingress.host: is needed with ingress.enabled" -}}
{{- end -}}
{{- if and $values.serviceMonitor.enabled (not $values.serviceMonitor.token.existingSecret) -}}
  {{- fail "serviceMonitor.token.existingSecret: is needed with serviceMonitor.enabled" -}}
{{- end -}}
