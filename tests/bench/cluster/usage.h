#pragma once

#include <sys/types.h>

#include <string_view>

// What a running process has used.
namespace shunter::bench {

double CpuSeconds(pid_t process);

// `field` is a line of /proc/PID/status, such as "VmRSS" or its peak "VmHWM".
double MemoryMib(pid_t process, std::string_view field);

// Lets the peak begin again from what is resident now.
void ForgetPeak(pid_t process);

}  // namespace shunter::bench
