# The built-in accelerator catalogue. The `catalogue` key of the configuration file extends it in the same format,
# which docs/placement.md describes.

# Node labels that name a GPU model, the most exact first.
sources:
  - {name: nvidia, vendor: nvidia.com, label: nvidia.com/gpu.product, memoryLabel: nvidia.com/gpu.memory}
  - {name: amd, vendor: amd.com, label: amd.com/gpu.product-name, memoryLabel: amd.com/gpu.vram}
  - {name: gke, label: cloud.google.com/gke-accelerator}
  - {name: karpenter, label: karpenter.k8s.aws/instance-gpu-name, memoryLabel: karpenter.k8s.aws/instance-gpu-memory}
  - {name: eks, label: eks.amazonaws.com/instance-gpu-name, memoryLabel: eks.amazonaws.com/instance-gpu-memory,
     valuesOf: karpenter}
  # AKS labels only the vendor, so there the machine size tells the model.
  - {name: machine, label: node.kubernetes.io/instance-type, listedOnly: true}
  - {name: aks, label: karpenter.azure.com/sku-gpu-name, valuesOf: karpenter}
  - {name: autoscaler, label: k8s.amazonaws.com/accelerator, valuesOf: karpenter}

# Extended resources that are accelerators, beside NVIDIA's and AMD's GPUs.
resources:
  - aws.amazon.com/neuron
  - aws.amazon.com/neuroncore
  - google.com/tpu
  - gpu.intel.com/i915
  - gpu.intel.com/xe
  - habana.ai/gaudi
  - huawei.com/Ascend910

# Taints that only keep pods without accelerators off a node, beside those named after a resource.
taints:
  - {key: sku, value: gpu, effect: NoSchedule}

# Node labels that tell the network's shape, widest first. A node has those of one platform.
topologyLevels:
  - topology.kubernetes.io/zone
  - cloud.google.com/gce-topology-block
  - cloud.google.com/gce-topology-subblock
  - topology.k8s.aws/network-node-layer-1
  - topology.k8s.aws/network-node-layer-2
  - topology.k8s.aws/network-node-layer-3
  - topology.k8s.aws/network-node-layer-4
  - ib.coreweave.cloud/fabric
  - backend.coreweave.cloud/fabric
  - ib.coreweave.cloud/superpod
  - backend.coreweave.cloud/superpod
  - ib.coreweave.cloud/leafgroup
  - backend.coreweave.cloud/leafgroup
  - fabric.topograph.run/tier-3
  - fabric.topograph.run/tier-2
  - fabric.topograph.run/tier-1
  - fabric.topograph.run/tier-0
  - network.topology.nvidia.com/core
  - network.topology.nvidia.com/spine
  - network.topology.nvidia.com/leaf
  # NVLink domains.
  - topology.k8s.aws/ultraserver-id
  - ds.coreweave.com/nvlink.domain
  - network.topology.nvidia.com/accelerator
  - accelerator.topograph.run/domain
  - accelerator.topograph.run/sub-domain
  - nvidia.com/gpu.clique
  - cloud.google.com/gce-topology-host

models:
  - name: t4
    memory: 16Gi
    labels:
      nvidia: [Tesla-T4]
      gke: [nvidia-tesla-t4]
      karpenter: [t4, t4g]
      machine: [Standard_NC4as_T4_v3, Standard_NC8as_T4_v3, Standard_NC16as_T4_v3, Standard_NC64as_T4_v3]
  - name: v100-16gb
    family: v100
    memory: 16Gi
    labels:
      nvidia: [Tesla-V100-SXM2-16GB, Tesla-V100-PCIE-16GB]
      gke: [nvidia-tesla-v100]
      karpenter: [v100]
      machine: [Standard_NC6s_v3, Standard_NC12s_v3, Standard_NC24s_v3, Standard_NC24rs_v3]
  - name: v100-32gb
    family: v100
    memory: 32Gi
    labels:
      nvidia: [Tesla-V100-SXM2-32GB, Tesla-V100-PCIE-32GB, Tesla-V100S-PCIE-32GB]
      karpenter: [v100]
      machine: [Standard_ND40rs_v2]
  - name: l4
    memory: 24Gi
    labels: {nvidia: [NVIDIA-L4], gke: [nvidia-l4]}
  - name: a10
    memory: 24Gi
    labels:
      nvidia: [NVIDIA-A10]
      machine: [Standard_NV36ads_A10_v5, Standard_NV36adms_A10_v5, Standard_NV72ads_A10_v5]
  - name: a10g
    memory: 24Gi
    labels: {nvidia: [NVIDIA-A10G]}
  - name: a30
    migUnits: 4
    memory: 24Gi
    labels: {nvidia: [NVIDIA-A30]}
  - name: l40
    memory: 48Gi
    labels: {nvidia: [NVIDIA-L40]}
  - name: l40s
    memory: 48Gi
    labels: {nvidia: [NVIDIA-L40S]}
  - name: a100-40gb
    family: a100
    memory: 40Gi
    labels:
      nvidia: [NVIDIA-A100-SXM4-40GB, NVIDIA-A100-PCIE-40GB, NVIDIA-A100-PG509-200, A100-SXM4-40GB, A100-PCIE-40GB]
      gke: [nvidia-tesla-a100]
      karpenter: [a100]
      machine: [p4d.24xlarge, Standard_ND96asr_v4]
  - name: a100-80gb
    family: a100
    memory: 80Gi
    labels:
      nvidia: [NVIDIA-A100-SXM4-80GB, NVIDIA-A100-80GB-PCIe]
      gke: [nvidia-a100-80gb]
      karpenter: [a100]
      machine: [p4de.24xlarge, Standard_ND96amsr_A100_v4, Standard_NC24ads_A100_v4, Standard_NC48ads_A100_v4,
                Standard_NC96ads_A100_v4]
  - name: h100
    family: h100
    aliases: [h100-80gb]
    memory: 80Gi
    labels:
      nvidia: [NVIDIA-H100-80GB-HBM3, NVIDIA-H100-PCIe]
      gke: [nvidia-h100-80gb, nvidia-h100-mega-80gb]
      karpenter: [h100]
      machine: [p5.48xlarge, Standard_ND96isr_H100_v5]
  - name: h100-nvl
    family: h100
    aliases: [h100-94gb]
    memory: 94Gi
    labels:
      nvidia: [NVIDIA-H100-NVL, NVIDIA-H100]
      machine: [Standard_NC40ads_H100_v5, Standard_NC80adis_H100_v5]
  - name: h200
    memory: 141Gi
    labels:
      nvidia: [NVIDIA-H200, NVIDIA-H200-NVL]
      gke: [nvidia-h200-141gb]
      machine: [p5e.48xlarge, p5en.48xlarge, Standard_ND96isr_H200_v5]
  # The sizes in these two product names are not GPU memory.
  - name: gh200-96gb
    family: gh200
    memory: 96Gi
    labels: {nvidia: [NVIDIA-GH200-120GB, NVIDIA-GH200-480GB]}
  - name: gh200-144gb
    family: gh200
    memory: 144Gi
    labels: {nvidia: [NVIDIA-GH200-144G-HBM3e]}
  - name: b200
    memory: 180Gi
    labels: {nvidia: [NVIDIA-B200], gke: [nvidia-b200]}
  - name: gb200
    memory: 186Gi
    labels: {nvidia: [NVIDIA-GB200], gke: [nvidia-gb200]}
  - name: b300
    memory: 270Gi
    labels: {nvidia: [NVIDIA-B300-SXM6-AC]}
  - name: gb300
    memory: 279Gi
    labels: {nvidia: [NVIDIA-GB300], gke: [nvidia-gb300]}
  - name: rtx-pro-6000
    migUnits: 4
    memory: 96Gi
    labels:
      nvidia: [NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition]
      gke: [nvidia-rtx-pro-6000]
      karpenter: [rtx-pro-server-6000]
  - name: mi300x
    vendor: amd.com
    memory: 192Gi
    labels: {amd: [AMD_Instinct_MI300X_OAM]}

tpus:
  - {name: tpu-v4, aliases: [v4], label: tpu-v4-podslice, topologies: [2x2x1, 2x2x2, 2x2x4, 2x4x4], maxChips: 4096}
  - {name: tpu-v5e, aliases: [v5e, v5litepod], label: tpu-v5-lite-podslice, largestHost: 8,
     topologies: [1x1, 2x2, 2x4, 4x4, 4x8, 8x8, 8x16, 16x16]}
  - {name: tpu-v5p, aliases: [v5p], label: tpu-v5p-slice, topologies: [2x2x1, 2x2x2, 2x2x4, 2x4x4], maxChips: 8960}
  - {name: tpu-v6e, aliases: [v6e], label: tpu-v6e-slice, largestHost: 8,
     topologies: [1x1, 2x2, 2x4, 4x4, 4x8, 8x8, 8x16, 16x16]}
  - {name: tpu7x, aliases: [tpu-v7x, tpu-7x], label: tpu7x, topologies: [1x1x1, 2x2x1, 2x2x2, 2x2x4, 2x4x4],
     maxChips: 9216}
