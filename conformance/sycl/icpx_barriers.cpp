// The barriers alone, which unlike the other cures build for every architecture.
#include "icpx_barriers.hpp"

int main(int, char** arguments) {
  return run_scenarios(arguments, {SCENARIO(a_sub_group_barrier_holds_only_its_sub_group),
                                   SCENARIO(a_root_group_barrier_holds_every_work_group)});
}
