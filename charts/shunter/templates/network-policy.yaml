{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "shunter.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "shunter.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  # Probes need no rule: a pod's own node may always reach it.
  ingress:
    - ports: [{port: metrics}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    - ports:
        {{- range .Values.networkPolicy.apiServerPorts }}
        - {port: {{ int . }}}
        {{- end }}
    # The agents of jobs that restart in place. Pods on the host's network match no selector, so there is none.
    - ports: [{port: 29499}]
    # Some platforms give pods the API server by name.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
