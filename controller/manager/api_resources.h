#pragma once

#include "kube/request.h"

// The collections that the operator reads and writes.
namespace shunter::manager::resource {

inline kube::Resource Core(const char* plural) { return {"", "v1", plural}; }
inline kube::Resource Trainer(const char* plural) { return {"trainer.kubeflow.org", "v1alpha1", plural}; }

inline kube::Resource TrainJobs() { return Trainer("trainjobs"); }
inline kube::Resource Runtimes() { return Trainer("trainingruntimes"); }
inline kube::Resource ClusterRuntimes() { return Trainer("clustertrainingruntimes"); }
inline kube::Resource Pools() { return {"shunter.dev", "v1alpha1", "acceleratorpools"}; }
inline kube::Resource Reservations() { return {"shunter.dev", "v1alpha1", "acceleratorreservations"}; }
inline kube::Resource Teams() { return {"shunter.dev", "v1alpha1", "teams"}; }
inline kube::Resource Usages() { return {"shunter.dev", "v1alpha1", "deviceusages"}; }
inline kube::Resource NodeFaults() { return {"shunter.dev", "v1alpha1", "nodefaults"}; }
inline kube::Resource Reports() { return {"shunter.dev", "v1alpha1", "schedulerreports"}; }
inline kube::Resource Pods() { return Core("pods"); }
inline kube::Resource Nodes() { return Core("nodes"); }
inline kube::Resource Services() { return Core("services"); }
inline kube::Resource ConfigMaps() { return Core("configmaps"); }
inline kube::Resource Secrets() { return Core("secrets"); }
inline kube::Resource Events() { return Core("events"); }
inline kube::Resource Quotas() { return Core("resourcequotas"); }
inline kube::Resource Claims() { return Core("persistentvolumeclaims"); }
inline kube::Resource Volumes() { return Core("persistentvolumes"); }
inline kube::Resource PriorityClasses() { return {"scheduling.k8s.io", "v1", "priorityclasses"}; }
inline kube::Resource Dra(const char* plural) { return {"resource.k8s.io", "v1", plural}; }
inline kube::Resource Slices() { return Dra("resourceslices"); }
inline kube::Resource ResourceClaims() { return Dra("resourceclaims"); }
inline kube::Resource ClaimTemplates() { return Dra("resourceclaimtemplates"); }
inline kube::Resource DeviceClasses() { return Dra("deviceclasses"); }
inline kube::Resource ComputeDomains() { return {"resource.nvidia.com", "v1beta1", "computedomains"}; }
inline kube::Resource Leases() { return {"coordination.k8s.io", "v1", "leases"}; }
inline kube::Resource Definitions() { return {"apiextensions.k8s.io", "v1", "customresourcedefinitions"}; }
inline kube::Resource Webhooks() { return {"admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations"}; }
inline kube::Resource JobSets() { return {"jobset.x-k8s.io", "v1alpha2", "jobsets"}; }

// Kubeflow Trainer's webhook configuration, under each of its ways to install.
inline constexpr const char* kTrainerWebhook = "validator.trainer.kubeflow.org";

}  // namespace shunter::manager::resource
