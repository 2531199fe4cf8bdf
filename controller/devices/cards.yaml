# What Shunter knows beyond catalogue.yaml. Jobs, pools and reservations store the names that nodes get, so nothing
# here renames a node that the catalogue's sources name.

# Each of `types` takes the nodes with one of `products` as the vendor's label. `memory` is for nodes that only a
# platform's label names.
cards:
  - {types: [a100], products: [NVIDIA-A100-SXM-64GB]}
  - {types: [v100, v100-16gb], products: [Tesla-V100-FHHL-16GB]}
  - {types: [v100, v100-32gb], products: [Tesla-V100-SXM3-32GB]}
  - types: [rtx-pro-6000]
    products: [NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition, NVIDIA-RTX-PRO-6000-Blackwell-Workstation-Edition,
               NVIDIA-RTX-PRO-6000-Blackwell-Max-Q-Workstation-Edition]
  - {types: [a800, a800-40gb], products: [NVIDIA-A800-SXM4-40GB, NVIDIA-A800-40GB-Active], memory: 40Gi}
  - types: [a800, a800-80gb]
    products: [NVIDIA-A800-SXM4-80GB, NVIDIA-A800-80GB-PCIe, NVIDIA-A800-80GB-PCIe-LC]
    memory: 80Gi
  - {types: [h800], products: [NVIDIA-H800, NVIDIA-H800-PCIe, NVIDIA-H800-NVL]}
  - {types: [h20], products: [NVIDIA-H20, NVIDIA-H20-3e]}
  - {types: [l20], products: [NVIDIA-L20]}
  - {types: [a40], products: [NVIDIA-A40], memory: 48Gi}
  - {types: [p100], products: [Tesla-P100-PCIE-12GB, Tesla-P100-PCIE-16GB, Tesla-P100-SXM2-16GB]}
  - {types: [p40], products: [Tesla-P40], memory: 24Gi}
  - {types: [m40], products: [Tesla-M40]}

  - {types: [a2000], products: [NVIDIA-RTX-A2000]}
  - {types: [a4000], products: [NVIDIA-RTX-A4000], memory: 16Gi}
  - {types: [a4500], products: [NVIDIA-RTX-A4500], memory: 20Gi}
  - {types: [a5000], products: [NVIDIA-RTX-A5000], memory: 24Gi}
  - {types: [a5500], products: [NVIDIA-RTX-A5500]}
  - {types: [a6000], products: [NVIDIA-RTX-A6000], memory: 48Gi}
  - {types: [rtx-2000-ada, 2000-ada], products: [NVIDIA-RTX-2000-Ada-Generation], memory: 16Gi}
  - types: [rtx-4000-ada, 4000-ada]
    products: [NVIDIA-RTX-4000-Ada-Generation, NVIDIA-RTX-4000-SFF-Ada-Generation]
    memory: 20Gi
  - {types: [rtx-4500-ada, 4500-ada], products: [NVIDIA-RTX-4500-Ada-Generation], memory: 24Gi}
  - {types: [rtx-5000-ada, 5000-ada], products: [NVIDIA-RTX-5000-Ada-Generation], memory: 32Gi}
  - {types: [rtx-6000-ada, 6000-ada], products: [NVIDIA-RTX-6000-Ada-Generation], memory: 48Gi}
  - {types: [rtx-pro-2000], products: [NVIDIA-RTX-PRO-2000-Blackwell]}
  - {types: [rtx-pro-4500], products: [NVIDIA-RTX-PRO-4500-Blackwell], memory: 32Gi}
  # "RTX 6000" alone is said of three generations, so these keep their brand.
  - {types: [quadro-rtx-4000], products: [Quadro-RTX-4000], memory: 8Gi}
  - {types: [quadro-rtx-5000], products: [Quadro-RTX-5000], memory: 16Gi}
  - {types: [quadro-rtx-6000], products: [Quadro-RTX-6000], memory: 24Gi}
  - {types: [rtx-8000], products: [Quadro-RTX-8000], memory: 48Gi}

  - {types: [titan-rtx], products: [NVIDIA-TITAN-RTX, TITAN-RTX], memory: 24Gi}
  - {types: [gtx-1080, "1080"], products: [NVIDIA-GeForce-GTX-1080]}
  - {types: [gtx-1080-ti, 1080-ti], products: [NVIDIA-GeForce-GTX-1080-Ti]}
  - {types: [rtx-2080-ti, 2080-ti], products: [NVIDIA-GeForce-RTX-2080-Ti], memory: 11Gi}
  - {types: [rtx-3060, "3060"], products: [NVIDIA-GeForce-RTX-3060]}
  - {types: [rtx-3070, "3070"], products: [NVIDIA-GeForce-RTX-3070], memory: 8Gi}
  - {types: [rtx-3080, "3080"], products: [NVIDIA-GeForce-RTX-3080], memory: 10Gi}
  - {types: [rtx-3080-ti, 3080-ti], products: [NVIDIA-GeForce-RTX-3080-Ti], memory: 12Gi}
  - {types: [rtx-3090, "3090"], products: [NVIDIA-GeForce-RTX-3090], memory: 24Gi}
  - {types: [rtx-3090-ti, 3090-ti], products: [NVIDIA-GeForce-RTX-3090-Ti], memory: 24Gi}
  - {types: [rtx-4070-ti, 4070-ti], products: [NVIDIA-GeForce-RTX-4070-Ti], memory: 12Gi}
  - {types: [rtx-4080, "4080"], products: [NVIDIA-GeForce-RTX-4080], memory: 16Gi}
  - {types: [rtx-4080-super, 4080-super], products: [NVIDIA-GeForce-RTX-4080-SUPER], memory: 16Gi}
  - {types: [rtx-4090, "4090"], products: [NVIDIA-GeForce-RTX-4090], memory: 24Gi}
  - {types: [rtx-5080, "5080"], products: [NVIDIA-GeForce-RTX-5080], memory: 16Gi}
  - {types: [rtx-5090, "5090"], products: [NVIDIA-GeForce-RTX-5090], memory: 32Gi}

  - {types: [mi100], vendor: amd.com, products: [AMD_Instinct_MI100], memory: 32Gi}
  - {types: [mi210], vendor: amd.com, products: [AMD_Instinct_MI210], memory: 64Gi}
  - {types: [mi250], vendor: amd.com, products: [AMD_Instinct_MI250]}
  - {types: [mi250x], vendor: amd.com, products: [AMD_Instinct_MI250X]}
  - {types: [mi300a], vendor: amd.com, products: [AMD_Instinct_MI300A], memory: 128Gi}
  - {types: [mi300x], vendor: amd.com, products: [AMD_Instinct_MI300X_VF, AMD_Instinct_MI300X_HF]}
  - {types: [mi308x], vendor: amd.com, products: [AMD_Instinct_MI308X, AMD_Instinct_MI308X_HF]}
  - types: [mi325x]
    vendor: amd.com
    products: [AMD_Instinct_MI325X, AMD_Instinct_MI325X_OAM, AMD_Instinct_MI325X_VF]
    memory: 256Gi
  - {types: [mi350x], vendor: amd.com, products: [AMD_Instinct_MI350X, AMD_Instinct_MI350X_VF], memory: 288Gi}
  - types: [mi355x]
    vendor: amd.com
    products: [AMD_Instinct_MI355X, AMD_Instinct_MI355X_OAM, AMD_Instinct_MI355X_VF]
    memory: 288Gi

# Labels that are read, in this order, when none of the catalogue's sources names the model. A value that is not listed
# counts only if it is itself a known type or product.
platforms:
  - labels: [amd.com/gpu.device-id]
    vendor: amd.com
    models:
      mi100: [738c]
      mi210: [740f, "7410"]
      mi250: [740c]
      mi250x: ["7408"]
      mi300a: [74a0]
      mi300x: [74a1, 74a9, 74b5, 74bd]
      mi308x: [74a2, 74a8, 74b6]
      mi325x: [74a5, 74b9]
      mi350x: [75a0, 75b0]
      mi355x: [75a3, 75b3]
  # CoreWeave
  - labels: [gpu.nvidia.com/class, gpu.nvidia.com/model]
    vendor: nvidia.com
    models:
      v100-16gb: [Tesla_V100_NVLINK]
      v100: [Tesla_V100_PCIE]
      a100-40gb: [A100_NVLINK, A100_NVLINK_40GB, A100_PCIE_40GB]
      a100-80gb: [A100_NVLINK_80GB, A100_PCIE_80GB]
      h100: [H100, H100_NVLINK_80GB, H100_PCIE]
      h200: [H200]
      l40: [L40]
      l40s: [L40S]
  - labels: [nebius.com/gpu-name]
    vendor: nvidia.com
    models: {h100: [H100], h200: [H200], b200: [B200], l40s: [L40S], rtx-pro-6000: [RTX6000]}
  - labels: [crusoe.ai/accelerator]
    models:
      a100-80gb: [nvidia-a100-80gb, nvidia-a100-80gb-sxm, nvidia-a100-80gb-sxm-ib]
      h100: [nvidia-h100-80gb-sxm, nvidia-h100-80gb-sxm-ib]
      h200: [nvidia-h200-141gb-sxm-ib]
      b200: [nvidia-b200-180gb-sxm-ib]
      l40s: [nvidia-l40s-48gb]
      mi355x: [amd-mi355x-288gb-roce]
  - labels: [doks.digitalocean.com/gpu-model]
    models: {h100: [h100], h200: [h200], l40s: [l40s], mi300x: [mi300x]}
  - {labels: [aliyun.accelerator/nvidia_name], vendor: nvidia.com, valuesOf: nvidia}
  # The machine types of OCI, Scaleway, OVHcloud, Vultr and Azure.
  - labels: [node.kubernetes.io/instance-type]
    onEveryNode: true
    models:
      a10: [VM.GPU.A10.1, VM.GPU.A10.2, BM.GPU.A10.4, a10-45, a10-90, a10-180]
      l4: [L4-1-24G, L4-2-24G, l4-90, l4-180, l4-360]
      l40s: [BM.GPU.L40S.4, BM.GPU.L40S-NC.4, L40S-1-48G, L40S-2-48G, vcg-l40s-16c-180g-48vram]
      a100: [BM.GPU.B4.8]
      a100-40gb: [BM.GPU4.8]
      a100-80gb: [BM.GPU.A100-v2.8, a100-180, a100-360, a100-720, vcg-a100-12c-120g-80vram, vcg-a100-96c-960g-640vram]
      h100: [BM.GPU.H100.8, H100-1-80G, H100-SXM-2-80G, H100-SXM-4-80G, H100-SXM-8-80G, h100-380, h100-760, h100-1520]
      h200: [BM.GPU.H200.8, h200-1920]
      b200: [BM.GPU.B200.8]
      b300: [BM.GPU.B300.8, BM.GPU.B300.HS.8, B300-SXM-8-288G]
      gb200: [BM.GPU.GB200.4, BM.GPU.GB200-v2.4, BM.GPU.GB200-v3.4]
      gb300: [BM.GPU.GB300.4]
      mi300x: [BM.GPU.MI300X.8, Standard_ND96isr_MI300X_v5]
      mi325x: [vbm-256c-3072gb-8-mi325x-gpu]
      mi355x: [BM.GPU.MI355X.8, BM.GPU.MI355X-v1.8]
