#include "runtime/sched/run_queue.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <string.h>

constexpr int THREADS = 26;
constexpr int QUEUES = 3;

/* Threads are named by letters. */
static struct thread threads[THREADS];
static struct run_queue queues[QUEUES];

static void push_one(struct run_queue *queue, struct thread *thread, enum queue_position position) {
    struct batch one = {};
    batch_push(&one, thread);
    run_queue_push(queue, &one, position);
}

static void push_letters(const char *letters, enum queue_position position) {
    struct batch batch = {};
    for (; *letters; letters++)
        batch_push(&batch, &threads[*letters - 'a']);
    run_queue_push(queues, &batch, position);
}

static const char *drain_queue(struct run_queue *queue) {
    static char letters[THREADS + 1];
    char *end = letters;
    for (struct thread *thread; (thread = run_queue_pop(queue));)
        *end++ = (char)('a' + (thread - threads));
    *end = 0;
    return letters;
}

Test(run_queue, keeps_the_order_of_arrival) {
    cr_assert(run_queue_is_empty_synchronized(queues));
    push_letters("ab", QUEUE_LAST);
    push_letters("c", QUEUE_LAST);
    cr_assert(run_queue_length(queues) == 3 && !run_queue_is_empty_synchronized(queues));
    cr_assert_str_eq(drain_queue(queues), "abc");
    cr_assert_eq(queues->drains, 1);
}

Test(run_queue, only_the_latest_lone_thread_goes_next) {
    push_letters("a", QUEUE_LAST);
    push_letters("b", QUEUE_NEXT);
    push_letters("c", QUEUE_NEXT);
    push_letters("de", QUEUE_NEXT);
    cr_assert_str_eq(drain_queue(queues), "cabde");
}

Test(run_queue, a_woken_thread_waits_for_at_most_one_expired_thread) {
    push_letters("abcd", QUEUE_EXPIRED);
    cr_assert_eq(run_queue_pop(queues), &threads[0]);
    push_letters("z", QUEUE_LAST);
    const char *order = drain_queue(queues);
    cr_assert(!strcmp(order, "zbcd") || !strcmp(order, "bzcd"), "%s", order);
}

Test(run_queue, a_requeued_thread_starves_no_other) {
    for (enum queue_position own = QUEUE_LAST; own <= QUEUE_EXPIRED; own++)
        for (enum queue_position others = QUEUE_LAST; others <= QUEUE_EXPIRED; others++) {
            push_letters("a", others);
            int turns = 0;
            do {
                push_letters("b", own);
                cr_assert_lt(++turns, 100);
            } while (run_queue_pop(queues) != &threads[0]);
            cr_assert_str_eq(drain_queue(queues), "b");
        }
}

Test(run_queue, a_thief_takes_the_oldest) {
    push_letters("abc", QUEUE_LAST);
    push_letters("d", QUEUE_NEXT);
    cr_assert(run_queue_steal(&queues[1], queues, 2));
    cr_assert_str_eq(drain_queue(&queues[1]), "ab");
    cr_assert(run_queue_steal(&queues[1], queues, 9));
    cr_assert_str_eq(drain_queue(&queues[1]), "cd");
    cr_assert_not(run_queue_steal(&queues[1], queues, 9));
}

constexpr int MOVES = 100000;
static uint8_t random_bytes[QUEUES][MOVES];
static bool taken_twice;

static void *move_threads(void *own) {
    const uint8_t *samples = random_bytes[(struct run_queue *)own - queues];
    for (const uint8_t *sample = samples; sample < samples + MOVES; sample++) {
        struct run_queue *other = &queues[*sample % QUEUES];
        struct thread *thread = run_queue_pop(own);
        if (thread) {
            if (exchange(&thread->alive, true))
                store_relaxed(&taken_twice, true);
            store_release(&thread->alive, false);
            push_one(other, thread, *sample / QUEUES % 3);
        } else {
            run_queue_steal(own, other, *sample / 64 + 1);
        }
    }
    return nullptr;
}

Test(run_queue, loses_and_doubles_nothing_under_stress) {
    pthread_t workers[QUEUES];
    push_letters("abcdefghijklmnopqrstuvwxyz", QUEUE_LAST);
    for (int i = 0; i < QUEUES * MOVES; i++)
        random_bytes[i % QUEUES][i / QUEUES] = random_below(256);
    for (int i = 0; i < QUEUES; i++)
        pthread_create(&workers[i], nullptr, move_threads, &queues[i]);
    for (int i = 0; i < QUEUES; i++)
        pthread_join(workers[i], nullptr);
    int left[THREADS] = {};
    for (int i = 0; i < QUEUES; i++)
        for (const char *letter = drain_queue(&queues[i]); *letter; letter++)
            left[*letter - 'a']++;
    for (int i = 0; i < THREADS; i++)
        cr_assert_eq(left[i], 1);
    cr_assert_not(taken_twice);
}
