// State that belongs to one process.
#pragma once

#include <pthread.h>

namespace trinity::host {

// The process's one T. A forked child gets a new one, because the parent's may be locked by a
// thread that the child does not have, and describes what is the parent's to use and release.
// None is ever destroyed, since an application's threads may still call us while it exits.
template <class T>
T& OfThisProcess() {
  struct Generation {
    T value;
    Generation* parent;  // keeps it reachable for leak checkers
  };
  static Generation* current = nullptr;
  [[maybe_unused]] static const int registered = [] {
    const auto renew = [] { current = new Generation{{}, current}; };
    renew();
    return pthread_atfork(nullptr, nullptr, renew);
  }();
  return current->value;
}

}  // namespace trinity::host
