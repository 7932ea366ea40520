// GS and FS belong to the thread, however it sets them. They survive blocking calls and signals,
// and a new thread inherits GS.
//
// flags: -mfsgsbase
#include "harness.h"
#include <asm/prctl.h>
#include <immintrin.h>

constexpr int THREAD_COUNT = 40;
static uint64_t areas[THREAD_COUNT][2048];
static int intact_count;

static long sleep_inline(void) {
    long result = SYS_nanosleep;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(&(struct timespec){.tv_nsec = 200'000}), "S"(0L)
                     : "rcx", "r11", "memory");
    return result;
}

static void *read_gs_base(void *) { return (void *)_readgsbase_u64(); }

static void count_if_intact(int) {
    ADD(intact_count, *(uint64_t *)_readgsbase_u64() == _readgsbase_u64());
}

static void use_segments(int index) {
    uint64_t *area = areas[index];
    area[0] = (uintptr_t)area;
    if (index % 2)
        _writegsbase_u64((uintptr_t)area);
    else
        CHECK_EQ(syscall(SYS_arch_prctl, ARCH_SET_GS, area), 0);
    for (int round = 0; round < 5; round++) {
        uint64_t reported;
        sleep_ms(1);
        CHECK_EQ(syscall(SYS_arch_prctl, ARCH_GET_GS, &reported), 0);
        CHECK(reported == (uintptr_t)area && _readgsbase_u64() == reported);
    }
    CHECK_EQ(raise(SIGUSR1), 0);

    pthread_t child;
    void *inherited;
    CHECK(!pthread_create(&child, nullptr, read_gs_base, nullptr) &&
          !pthread_join(child, &inherited));
    CHECK_EQ(inherited, area);

    uint64_t original = _readfsbase_u64();
    _writefsbase_u64((uintptr_t)(area + 1024));
    long result = sleep_inline();
    uint64_t afterwards = _readfsbase_u64();
    _writefsbase_u64(original);
    sleep_ms(1);
    CHECK(!result && afterwards == (uintptr_t)(area + 1024) && _readfsbase_u64() == original);
}

int main(void) {
    set_signal_handler(SIGUSR1, count_if_intact, 0);
    join_threads(start_threads(THREAD_COUNT, use_segments));
    CHECK_EQ(intact_count, THREAD_COUNT);
    CHECK_EQ(_readgsbase_u64(), 0);
}
