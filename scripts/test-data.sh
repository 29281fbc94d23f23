# shellcheck shell=bash
# Sourced by the scripts that run tests. The path is absolute because tests change folder.
TRIV2_TEST_DATA=$(realpath -m "${TRIV2_TEST_DATA:-$(dirname "${BASH_SOURCE[0]}")/../../shared}")
export TRIV2_TEST_DATA
