// Pod templates in, and the objects that Shunter creates out.
#include "api/codec/codec.h"
#include "api/codec/mappings.h"

namespace shunter::api {

void Map(Fields& field, OwnerReference& owner) {
  field("apiVersion", owner.api_version);
  field("kind", owner.kind);
  field("name", owner.name);
  field("uid", owner.uid);
  field("controller", owner.controller);
  // Foreground deletion of a job then waits for its pods.
  field.Output("blockOwnerDeletion", owner.controller);
  field.IgnoreRest();
}

void Map(Fields& field, ObjectMeta& meta) {
  field("name", meta.name);
  field("namespace", meta.ns);
  field("uid", meta.uid);
  field("resourceVersion", meta.resource_version);
  field("generation", meta.generation);
  field("creationTimestamp", meta.created);
  field("deletionTimestamp", meta.deleted);
  field("labels", meta.labels);
  field("annotations", meta.annotations);
  field("finalizers", meta.finalizers);
  field("ownerReferences", meta.owners);
  for (const std::string_view key : {"generateName", "deletionGracePeriodSeconds", "managedFields", "selfLink"}) {
    field.Skip(key);
  }
}

void Map(Fields& field, Taint& taint) {
  field("key", taint.key);
  field("value", taint.value);
  field("effect", taint.effect);
}

void Map(Fields& field, Toleration& toleration) {
  field("key", toleration.key);
  field("operator", toleration.op);
  field("value", toleration.value);
  field("effect", toleration.effect);
  field("tolerationSeconds", toleration.seconds);
}

void Map(Fields& field, Requirement& requirement) {
  field("key", requirement.key);
  field("operator", requirement.op);
  field("values", requirement.values);
}

void Map(Fields& field, NodeSelectorTerm& term) {
  field("matchExpressions", term.expressions);
  field("matchFields", term.fields);
}

void Map(Fields& field, NodeSelector& selector) { field("nodeSelectorTerms", selector.terms); }

void Map(Fields& field, NodeAffinity& affinity) {
  field("requiredDuringSchedulingIgnoredDuringExecution", affinity.required);
  field.Rest(affinity.rest);
}

void Map(Fields& field, Affinity& affinity) {
  field("nodeAffinity", affinity.node);
  field("podAffinity", affinity.pod);
  field("podAntiAffinity", affinity.anti_pod);
}

void Map(Fields& field, LabelSelector& selector) {
  field("matchLabels", selector.labels);
  field("matchExpressions", selector.expressions);
}

void Map(Fields& field, PodAffinityTerm& term) {
  field("labelSelector", term.pods);
  field("namespaces", term.namespaces);
  field("namespaceSelector", term.namespace_selector);
  field("topologyKey", term.topology_key);
  field("matchLabelKeys", term.match_label_keys);
  field("mismatchLabelKeys", term.mismatch_label_keys);
}

void Map(Fields& field, SpreadConstraint& constraint) {
  Map(field, constraint.term);
  field("maxSkew", constraint.max_skew);
  field("minDomains", constraint.min_domains);
  field("whenUnsatisfiable", constraint.when_unsatisfiable);
}

void Map(Fields& field, LocalReference& reference) {
  field("name", reference.name);
  field.Rest(reference.rest);
}

void Map(Fields& field, EnvFrom& source) {
  field("secretRef", source.secret);
  field.Rest(source.rest);
}

void Map(Fields& field, FieldRef& reference) {
  field("fieldPath", reference.field_path);
  field.Rest(reference.rest);
}

void Map(Fields& field, EnvSource& source) {
  field("fieldRef", source.field_ref);
  field.Rest(source.rest);
}

void Map(Fields& field, EnvVar& variable) {
  field("name", variable.name);
  field("value", variable.value);
  field("valueFrom", variable.source);
}

void Map(Fields& field, ClaimUse& use) {
  field("name", use.name);
  field("request", use.request);
}

void Map(Fields& field, PodClaim& claim) {
  field("name", claim.name);
  field("resourceClaimTemplateName", claim.template_name);
  field.Rest(claim.rest);
}

void Map(Fields& field, ResourceRequirements& resources) {
  field("requests", resources.requests);
  field("limits", resources.limits);
  field("claims", resources.claims);
}

void Map(Fields& field, ContainerPort& port) {
  field("containerPort", port.port);
  field("hostPort", port.host_port);
  field.Rest(port.rest);
}

void Map(Fields& field, VolumeMount& mount) {
  field("name", mount.name);
  field("mountPath", mount.mount_path);
  field.Rest(mount.rest);
}

void Map(Fields& field, Container& container) {
  field("name", container.name);
  field("image", container.image);
  field("command", container.command);
  field("args", container.args);
  field("env", container.env);
  field("envFrom", container.env_from);
  field.Sparse("resources", container.resources);
  field("ports", container.ports);
  field("volumeMounts", container.volume_mounts);
  field("restartPolicy", container.restart_policy);
  field("terminationMessagePolicy", container.termination_message_policy);
  field.Rest(container.rest);
}

void Map(Fields& field, EmptyDirSource& source) {
  field("medium", source.medium);
  field("sizeLimit", source.size_limit);
}

void Map(Fields& field, ClaimSource& source) {
  field("claimName", source.claim_name);
  field.Rest(source.rest);
}

void Map(Fields& field, KeyFile& file) {
  field("key", file.key);
  field("path", file.path);
  field("mode", file.mode);
  field.Rest(file.rest);
}

void Map(Fields& field, SecretSource& source) {
  field("secretName", source.name);
  field("items", source.files);
  field.Rest(source.rest);
}

void Map(Fields& field, ConfigMapSource& source) {
  field("name", source.name);
  field("items", source.files);
  field.Rest(source.rest);
}

void Map(Fields& field, Volume& volume) {
  field("name", volume.name);
  field("emptyDir", volume.empty_dir);
  field("persistentVolumeClaim", volume.claim);
  field("secret", volume.secret);
  field("configMap", volume.config_map);
  field("ephemeral", volume.ephemeral);
  field.Rest(volume.rest);
}

void Map(Fields& field, PodSpec& spec) {
  field("initContainers", spec.init_containers);
  field("containers", spec.containers);
  field("volumes", spec.volumes);
  field("nodeSelector", spec.node_selector);
  field("affinity", spec.affinity);
  field("tolerations", spec.tolerations);
  field("nodeName", spec.node_name);
  field("schedulerName", spec.scheduler_name);
  field("priorityClassName", spec.priority_class_name);
  field("priority", spec.priority);
  field("preemptionPolicy", spec.preemption_policy);
  field("runtimeClassName", spec.runtime_class_name);
  field("hostname", spec.hostname);
  field("subdomain", spec.subdomain);
  field("dnsPolicy", spec.dns_policy);
  field("restartPolicy", spec.restart_policy);
  field("terminationGracePeriodSeconds", spec.grace_period_seconds);
  field("activeDeadlineSeconds", spec.active_deadline_seconds);
  field("hostNetwork", spec.host_network);
  field("hostIPC", spec.host_ipc);
  field.Sparse("resources", spec.resources);
  field("overhead", spec.overhead);
  field("topologySpreadConstraints", spec.topology_spread);
  field("resourceClaims", spec.resource_claims);
  field.Rest(spec.rest);
}

void Map(Fields& field, Pod& pod) {
  field.Sparse("metadata", pod.meta);
  field("spec", pod.spec);
}

void Map(Fields& field, HeadlessService& service) {
  field("selector", service.selector);
  field.Output("clusterIP", std::string("None"));
  // Nothing listens on it. Kubernetes 1.34 rewrites every EndpointSlice of a Service with no port on each pass, and for
  // a gang of thousands never stops.
  field.Output("ports", Opaque{R"([{"port": 9}])"});
  field("publishNotReadyAddresses", service.publish_not_ready);
}

void Map(Fields& field, ConfigMap& config_map) {
  field.Output("apiVersion", std::string("v1"));
  field.Output("kind", std::string("ConfigMap"));
  field("metadata", config_map.meta);
  field("data", config_map.data);
  field("binaryData", config_map.binary_data);
  field.Sparse("immutable", config_map.immutable);
}

void Map(Fields& field, Secret& secret) {
  field.Output("apiVersion", std::string("v1"));
  field.Output("kind", std::string("Secret"));
  field("metadata", secret.meta);
  field("type", secret.type);
  field("stringData", secret.data);
  field.Output("immutable", true);
}

ObjectMeta DecodeMeta(const nlohmann::json& object) { return At<ObjectMeta>(object, "metadata"); }

PodSpec DecodePodSpec(const nlohmann::json& pod) { return At<PodSpec>(pod, "spec"); }

ConfigMap DecodeConfigMap(const nlohmann::json& object) { return Read<ConfigMap>(object); }

std::string Encode(const Pod& pod) { return Write(Envelope<PodSpec, Skipped>{"v1", "Pod", pod.meta, pod.spec}); }

std::string Encode(const HeadlessService& service) {
  return Write(Envelope<HeadlessService, Skipped>{"v1", "Service", service.meta, service});
}

std::string Encode(const ConfigMap& config_map) { return Write(config_map); }

std::string Encode(const Secret& secret) { return Write(secret); }

std::string Encode(const Claim& claim) {
  return Write(Envelope<Opaque, Skipped>{"v1", "PersistentVolumeClaim", claim.meta, claim.spec});
}

}  // namespace shunter::api
