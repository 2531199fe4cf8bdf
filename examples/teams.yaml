# Three teams that share a cluster. docs/teams.md explains them.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 100
---
apiVersion: shunter.dev/v1alpha1
kind: Team
metadata: {name: nlp}
spec:
  namespaces: [nlp, nlp-dev]
  weight: 3
  priorityClassNames: [urgent]
  preemptLowerPriority: true
---
apiVersion: shunter.dev/v1alpha1
kind: Team
metadata: {name: vision}
spec:
  namespaces: [vision]
  weight: 2
  budget: {deviceHours: 20000, period: Month}
  defaultTier: Auto
---
apiVersion: shunter.dev/v1alpha1
kind: Team
metadata: {name: students}
spec:
  namespaces: [students]
  budget: {deviceHours: 500, period: Week}
  maxTimeLimitSeconds: 14400
