#include "api/codec/codec.h"
#include "api/codec/mappings.h"

namespace shunter::api {

void Map(Fields& field, Fault& fault) {
  field("time", fault.time);
  field("reason", fault.reason);
  field("namespace", fault.ns);
}

void Map(Fields& field, FaultRecord& record) {
  field("faults", record.faults);
  field("backAt", record.back);
}

NodeFault DecodeNodeFault(const nlohmann::json& object) {
  return {DecodeMeta(object), At<FaultRecord>(object, "status")};
}

std::string Encode(const NodeFault& fault) {
  return WriteStatusUpdate(kShunterApiVersion, "NodeFault", fault.meta, fault.status);
}

}  // namespace shunter::api
