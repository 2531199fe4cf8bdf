apiVersion: v2
name: shunter
description: Runs Kubeflow TrainJobs on the best accelerators that fit
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [training, gpu, kubeflow, scheduling]
