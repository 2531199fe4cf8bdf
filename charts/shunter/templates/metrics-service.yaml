apiVersion: v1
kind: Service
metadata:
  name: {{ include "shunter.name" . }}-metrics
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
spec:
  # Headless, since scrapes through one address would mix the leader's series with a standby's.
  clusterIP: None
  selector: {{- include "shunter.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
