/* A wait for a time of day, against somebody who sets the clock. */
#include "tests/model/scenario.h"

/* So far off that no timer can stand for it, and only news of the clock can end the wait. */
#define DISTANT (NEVER - 1)

static void wait_for_distant_deadline(struct thread *self) {
    struct deadline deadline = {DISTANT, CLOCK_REALTIME};
    while (thread_wait(self, deadline, PARK_SLEEP, 0) != WAIT_TIMED_OUT) {
    }
}

/* The first setting falls short, so the thread must wait again, and hear of the second too. */
SCENARIO(wall_deadline_against_setting_the_clock, 3) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(wait_for_distant_deadline);
    set_time_of_day(1);
    set_time_of_day(DISTANT);
    check_final_state();
}
