# Promises 16 GPUs of the discovered pool h100 to the namespace nlp. While nlp leaves them idle, Spot jobs borrow them.
# For a window, add both or either of:
#   start: "2027-01-04T00:00:00Z"
#   end: "2027-01-18T00:00:00Z"
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorReservation
metadata: {name: nlp}
spec: {pool: h100, count: 16, namespaces: [nlp]}
