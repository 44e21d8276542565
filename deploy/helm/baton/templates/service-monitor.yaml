{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "baton.name" $ }}
  labels:
    {{- include "baton.labels" (list $ "fleet") | nindent 4 }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "baton.selector" (list $ "fleet") | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .interval }}
      authorization:
        credentials:
          name: {{ quote .token.existingSecret }}
          key: {{ quote .token.key }}
{{- end }}
{{- end }}
