// Many threads reach the same inline `syscall` instructions for the first time at once. Each call
// runs once, and keeps the vector registers that are live across it.
//
// flags: -mavx
#include "harness.h"
#include <immintrin.h>
#include <sys/eventfd.h>

constexpr int THREAD_COUNT = 8;
constexpr int ROUND_COUNT = 20;
static pthread_barrier_t barrier;
static int counter_fd;

// Each copy has its own alignment within a cache line. None has an AVX instruction of its own.
#define DEFINE_WRITE(index)                                                          \
    __attribute__((noipa, aligned(64), target("no-avx"))) static long write_##index( \
        long fd, const void *data) {                                                 \
        long result;                                                                 \
        __asm__ volatile(".fill 50 + " #index ", 1, 0x90; mov $1, %%eax; syscall"    \
                         : "=&a"(result)                                             \
                         : "D"(fd), "S"(data), "d"(8L)                               \
                         : "rcx", "r11", "memory");                                  \
        return result;                                                               \
    }
#define FOR_EACH_COPY(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
#define LIST_WRITE(index) write_##index,
FOR_EACH_COPY(DEFINE_WRITE)
static long (*const writes[])(long, const void *) = {FOR_EACH_COPY(LIST_WRITE)};

// sleep_inline is no C function: it leaves every vector register alone.
__asm__(".pushsection .text; .p2align 6\n"
        "sleep_inline: .cfi_startproc; xor %esi, %esi; mov $35, %eax; syscall; ret; .cfi_endproc\n"
        ".popsection");

// Returns the pid, or 7 if `skip_call` is set. That path runs the padding after the first `ret`.
long get_pid_unless(int skip_call);
__asm__(".pushsection .text; .p2align 6\n"
        "get_pid_unless: .cfi_startproc; test %edi, %edi; jnz 1f\n"
        "    mov $39, %eax; xor %edi, %edi; syscall; ret\n"
        "1:  .p2align 5; mov $7, %eax; ret; .cfi_endproc\n"
        ".popsection");

__attribute__((target("avx"))) static void check_vectors_across_sleep(int index) {
    static const struct timespec duration = {.tv_nsec = 100'000};
    const struct timespec *argument = &duration;
    __m256d vector = _mm256_set1_pd(index + 1);
    __asm__ volatile("lea -128(%%rsp), %%rsp; call sleep_inline; lea 128(%%rsp), %%rsp"
                     : "+x"(vector), "+D"(argument)
                     :
                     : "rax", "rcx", "rsi", "r11", "memory");
    CHECK_EQ(vector[3], index + 1);
}

static void make_calls(int index) {
    for (int i = 0; i < ARRAY_SIZE(writes); i++) {
        pthread_barrier_wait(&barrier);
        for (int round = 0; round < ROUND_COUNT; round++)
            CHECK_EQ(writes[i](counter_fd, &(uint64_t){1}), 8);
        check_vectors_across_sleep(index);
    }
    CHECK_EQ(get_pid_unless(false), getpid());
    CHECK_EQ(get_pid_unless(true), 7);
}

int main(void) {
    uint64_t count;
    counter_fd = eventfd(0, 0);
    pthread_barrier_init(&barrier, nullptr, THREAD_COUNT);
    join_threads(start_threads(THREAD_COUNT, make_calls));
    CHECK_EQ(read(counter_fd, &count, sizeof count), sizeof count);
    CHECK_EQ(count, THREAD_COUNT * ROUND_COUNT * ARRAY_SIZE(writes));
}
