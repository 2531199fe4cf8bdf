#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace shunter::test {

// What a process holds at one moment.
struct Footprint {
  static Footprint Of(pid_t process);
  // Of each part by itself.
  static Footprint Median(std::span<const Footprint> samples);

  std::string ToString() const;

  int64_t resident_kib = 0;
  int64_t heap_kib = 0;  // Resident or swapped, without the pages of files, which the kernel drops at will.
  int64_t threads = 0;
  int64_t descriptors = 0;
};

// One line for each part whose median in the last quarter of the samples exceeds that in the second by more than its
// slack. The first quarter is for warming up.
std::vector<std::string> Growth(std::span<const Footprint> samples, const Footprint& slack);

// From 0 to 3.
std::span<const Footprint> Quarter(std::span<const Footprint> samples, size_t index);

}  // namespace shunter::test
