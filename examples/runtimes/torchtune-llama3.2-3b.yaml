# Fine-tunes Llama 3.2 3B with torchtune. Two initializers first download the data and the weights to a volume of the
# job's own, and hold no GPU meanwhile. The runtime's name tells Shunter the model.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: torchtune-llama3.2-3b
  labels: {trainer.kubeflow.org/framework: torchtune}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  template:
    spec:
      volumeClaimPolicies:
        - templates:
            - metadata: {name: initializer}
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
      replicatedJobs:
        - name: dataset-initializer
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: dataset-initializer}
            spec:
              template:
                spec:
                  containers:
                    - name: dataset-initializer
                      image: ghcr.io/kubeflow/trainer/dataset-initializer:v2.3.0
                      env: [{name: STORAGE_URI, value: "hf://tatsu-lab/alpaca"}]
                      volumeMounts: &workspace [{name: initializer, mountPath: /workspace}]
        - name: model-initializer
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: model-initializer}
            spec:
              template:
                spec:
                  containers:
                    - name: model-initializer
                      image: ghcr.io/kubeflow/trainer/model-initializer:v2.3.0
                      env: [{name: STORAGE_URI, value: "hf://meta-llama/Llama-3.2-3B-Instruct"}]
                      volumeMounts: *workspace
        - name: node
          dependsOn:
            - {name: dataset-initializer, status: Complete}
            - {name: model-initializer, status: Complete}
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: ghcr.io/kubeflow/trainer/torchtune-trainer:v2.3.0
                      command:
                        - tune
                        - run
                        - --rdzv_endpoint=localhost:29500
                        - full_finetune_distributed
                        - --config
                        - llama3_2/3B_full
                        - checkpointer.checkpoint_dir=/workspace/model
                        - tokenizer.path=/workspace/model/original/tokenizer.model
                        - dataset=torchtune.datasets.instruct_dataset
                        - dataset.source=parquet
                        - dataset.data_dir=/workspace/dataset/data
                        - output_dir=/workspace/output
                      resources: {limits: {nvidia.com/gpu: 2}}
                      volumeMounts: *workspace
