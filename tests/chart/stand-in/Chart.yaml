# Stands in for Kubeflow Trainer's chart in handover_test.sh. It has no controller.
apiVersion: v2
name: stand-in
version: 1.0.0
