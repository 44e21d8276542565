{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "baton.name" . }}
  labels: {{- include "baton.labels" (list . "fleet") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "baton.selector" (list . "fleet") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: http }]
      {{- with .Values.networkPolicy.from }}
      from:
        - podSelector:
            matchLabels: {{- include "baton.selector" (list $ "computer") | nindent 14 }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- if .Values.computers }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "baton.name" . }}-computers
  labels: {{- include "baton.labels" (list . "computer") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "baton.selector" (list . "computer") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to:
        - podSelector:
            matchLabels: {{- include "baton.selector" (list . "fleet") | nindent 14 }}
      ports: [{ port: http }]
    # A shell is not bound by Baton's own guard, so this keeps it from the cluster and the cloud's metadata.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
    {{- with .Values.networkPolicy.computerEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
