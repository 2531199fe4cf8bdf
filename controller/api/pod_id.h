#pragma once

#include <compare>

namespace shunter::api {

// One of a job's pods.
struct PodId {
  int rank = 0;       // In the gang, from 0, or among the steps, from 1.
  bool step = false;  // It runs before the job is placed.

  auto operator<=>(const PodId&) const = default;
};

// A pod's annotation holds both in one number, which is negative for a step.
inline int ToAnnotation(PodId pod) { return pod.step ? -pod.rank : pod.rank; }
inline PodId FromAnnotation(int number) { return {number < 0 ? -number : number, number < 0}; }

}  // namespace shunter::api
