#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

int main(int argc, char** argv) {
  constexpr int kSkipStatus = 77;
  if (Catch::Session().run(argc, argv) != 0) return 1;
  return trinity::test::AnythingSkipped() ? kSkipStatus : 0;
}
