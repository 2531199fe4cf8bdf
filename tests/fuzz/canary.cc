// Commits the fault that its argument names, so that hack/sanitize can see that each sanitizer reports.
#include <climits>
#include <string_view>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  const std::string_view fault = argc > 1 ? argv[1] : "";
  volatile int number = INT_MAX;
  if (fault == "address") {
    const std::vector<int> list(1);
    number = *(list.data() + argc - 1);
  } else if (fault == "undefined") {
    number = number + argc;
  } else if (fault == "leak") {
    // On a thread of its own, so that no stack keeps the address.
    const std::jthread thread([&] { number = *new int(argc); });
  } else if (fault == "thread") {
    const std::jthread thread([&] { number = 1; });
    for (int i = 0; i < 100'000; ++i) number = 2;
  }
}
