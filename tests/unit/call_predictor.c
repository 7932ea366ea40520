#include "runtime/sched/call_predictor.h"

#include <criterion/criterion.h>
#include <sys/syscall.h>

constexpr long QUICK_FD = 3;
constexpr long SLOW_FD = 4;
constexpr long UNSEEN_FD = 5;

/* As kernel_call does. Returns how many of the calls were expected to be slow. */
static int make_calls(long fd, bool is_slow, int call_count) {
    int expected_count = 0;
    for (int i = 0; i < call_count; i++)
        if (predictor_expects_slow(SYS_sendfile, fd)) {
            expected_count++;
            predictor_record(SYS_sendfile, fd, is_slow);
        }
    return expected_count;
}

Test(call_predictor, quick_calls_clear_a_suspicion) {
    cr_assert_eq(make_calls(SLOW_FD, false, 100), 0);
    predictor_suspect(SYS_sendfile, SLOW_FD);
    cr_assert_not(predictor_expects_slow(SYS_read, SLOW_FD));
    cr_assert_eq(make_calls(SLOW_FD, false, 100), 2);
}

Test(call_predictor, a_quick_file_neither_pays_for_a_slow_one_nor_hides_it) {
    predictor_suspect(SYS_sendfile, SLOW_FD);
    cr_assert_eq(make_calls(QUICK_FD, false, 100), 1);
    cr_assert_eq(make_calls(SLOW_FD, true, 10), 10);
    cr_assert_eq(make_calls(QUICK_FD, false, 100), 0);
    cr_assert(predictor_expects_slow(SYS_sendfile, UNSEEN_FD));
}

Test(call_predictor, the_default_follows_the_unseen_files) {
    predictor_suspect(SYS_sendfile, NO_FILE_ARGUMENT);
    for (long fd = 100; fd < 200; fd++)
        cr_assert_eq(make_calls(fd, true, 1), 1);
    for (long fd = 200; fd < 300; fd++)
        make_calls(fd, false, 1);
    cr_assert_not(predictor_expects_slow(SYS_sendfile, UNSEEN_FD));
}
