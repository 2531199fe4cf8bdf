#include "kube/request.h"

#include <fmt/core.h>

#include "kube/connection/url.h"

namespace shunter::kube {

std::string Resource::CollectionPath(std::string_view ns) const {
  const std::string root = group.empty() ? "/api" : "/apis/" + Escape(group);
  const std::string scope = ns.empty() ? "" : "/namespaces/" + Escape(ns);
  return fmt::format("{}/{}{}/{}", root, Escape(version), scope, Escape(plural));
}

std::string Resource::ObjectPath(std::string_view ns, std::string_view name, std::string_view subresource) const {
  return fmt::format("{}/{}{}{}", CollectionPath(ns), Escape(name), subresource.empty() ? "" : "/",
                     Escape(subresource));
}

std::string Resource::Name() const { return group.empty() ? plural : plural + "." + group; }

Query Selector::AsQuery() const {
  Query query;
  if (!labels.empty()) query.emplace_back("labelSelector", labels);
  if (!fields.empty()) query.emplace_back("fieldSelector", fields);
  return query;
}

std::string Request::Target() const {
  std::string target = path;
  char separator = '?';
  for (const auto& [name, value] : query) {
    target += fmt::format("{}{}={}", std::exchange(separator, '&'), Escape(name), Escape(value));
  }
  return target;
}

}  // namespace shunter::kube
