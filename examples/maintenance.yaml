# Empties a rack for four hours.
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorReservation
metadata:
  name: rack-r7
spec:
  maintenance: {nodeSelector: {rack: r7}}
  start: "2027-02-01T08:00:00Z"
  end: "2027-02-01T12:00:00Z"
