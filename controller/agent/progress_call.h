#pragma once

#include <string>
#include <string_view>

// What an agent makes of a call to Kubeflow Trainer's status endpoint. Pure.
namespace shunter::agent {

inline constexpr size_t kMaxProgressCall = size_t{64} << 10U;

struct ProgressAnswer {
  int code = 200;
  std::string body;
  std::string progress;  // For channel::Report. The metrics that do not fit there are left out.
};

ProgressAnswer AnswerProgressCall(const std::string& body);
// Its body is a Kubernetes Status.
ProgressAnswer RefuseProgressCall(int code, std::string_view reason, std::string_view message);

}  // namespace shunter::agent
