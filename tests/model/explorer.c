#include "tests/model/explorer.h"

#include "runtime/sched/continuation.h"

#include <stdio.h>

constexpr int STACK_SIZE = 64 << 10;
constexpr int MAX_STEPS = 30000; /* a longer run counts as a livelock */
constexpr int MAX_TURN_STEPS =
    500; /* steps, after which a task that never blocks lets the others run */
constexpr nanos TIME_PER_READ = 5 * MICROSECOND;

struct task {
    struct continuation continuation;
    void *carrier;
    void (*entry)(void *);
    void *argument;
    bool (*is_done)(const void *); /* nullptr unless it waits */
    const void *awaited;
    nanos deadline;
};

/* What starts afresh with each run. */
static struct run {
    struct task tasks[MAX_TASKS];
    int task_count, current;
    int steps, turn, preemptions_left;
    int choices_made, switch_count;
    bool exploring, quiescent;
    nanos time;
    const char *failure;
} run;

/* The path to the present run, in the tree of all. */
static struct choice {
    int taken, options;
} path[MAX_STEPS];
static int path_length;

static struct task_switch {
    int from, to;
    const void *code;
} switches[MAX_STEPS];

static struct continuation explorer;

[[noreturn]] static void end_run(const char *failure) {
    run.failure = failure;
    machine_switch(&run.tasks[run.current].continuation, &explorer);
    __builtin_unreachable();
}

void fail(const char *reason) { end_run(reason); }

static int choose_option(int options) {
    if (options == 1 || !run.exploring)
        return 0;
    if (run.choices_made == path_length)
        path[path_length++] = (struct choice){0, options};
    struct choice choice = path[run.choices_made++];
    if (choice.options != options)
        fail("the run did not repeat itself: some state survives a reset");
    return choice.taken;
}

static bool advance_to_untried_path(void) {
    while (path_length && ++path[path_length - 1].taken == path[path_length - 1].options)
        path_length--;
    return path_length;
}

static bool can_run(const struct task *task) {
    return !task->is_done || task->is_done(task->awaited) || task->deadline <= run.time;
}

/* Tasks that may go next. The first `free` of them cost no preemption. */
struct options {
    int tasks[MAX_TASKS];
    int count, free;
};

static void add_runnable(struct options *options) {
    bool is_runnable = can_run(&run.tasks[run.current]);
    bool has_turn = is_runnable && run.turn < MAX_TURN_STEPS;
    if (has_turn)
        options->tasks[options->count++] = run.current;
    for (int i = 1; i < run.task_count && (!has_turn || run.preemptions_left); i++) {
        int other = (run.current + i) % run.task_count;
        if (can_run(&run.tasks[other]))
            options->tasks[options->count++] = other;
    }
    if (is_runnable && !options->count)
        options->tasks[options->count++] = run.current;
    options->free = has_turn ? 1 : options->count;
}

static void add_earliest_timeout(struct options *options) {
    int earliest = -1;
    nanos deadline = NEVER;
    for (int i = 0; i < run.task_count; i++)
        if (run.tasks[i].deadline < deadline && !can_run(&run.tasks[i]))
            deadline = run.tasks[earliest = i].deadline;
    if (earliest < 0)
        return;
    options->tasks[options->count++] = earliest;
    options->free = MAX(options->free, 1);
}

static int pick_task(void) {
    struct options options;
    options.count = 0;
    add_runnable(&options);
    if (!options.count || run.preemptions_left)
        add_earliest_timeout(&options);
    if (!options.count) {
        if (run.tasks[0].awaited != &run.quiescent)
            fail("deadlock: every task waits for ever");
        run.quiescent = true;
        return 0;
    }
    int option = choose_option(options.count);
    run.preemptions_left -= option >= options.free;
    return options.tasks[option];
}

static void step(const void *code) {
    if (++run.steps == MAX_STEPS)
        fail("livelock: the run does not end");
    run.turn++;
    int from = run.current;
    int to = pick_task();
    if (to == from)
        return;
    switches[run.switch_count++] = (struct task_switch){from, to, code};
    run.current = to;
    run.turn = 0;
    run.tasks[from].carrier = machine_get_carrier();
    machine_set_carrier(run.tasks[to].carrier);
    machine_switch(&run.tasks[from].continuation, &run.tasks[to].continuation);
}

void before_atomic(void) { step(__builtin_return_address(0)); }

bool task_wait(bool (*is_done)(const void *), const void *argument, nanos deadline) {
    struct task *self = &run.tasks[run.current];
    self->is_done = is_done;
    self->awaited = argument;
    self->deadline = deadline;
    step(__builtin_return_address(0));
    self->is_done = nullptr;
    self->awaited = nullptr;
    if (is_done(argument))
        return true;
    run.time = MAX(run.time, deadline);
    return false;
}

bool is_set(const void *flag) { return *(const bool *)flag; }

static bool others_have_stepped(const void *since) { return run.steps > *(const int *)since + 1; }

void task_spin(void) {
    int since = run.steps;
    task_wait(others_have_stepped, &since, run.time + SECOND);
}

void wait_for_quiescence(void) {
    task_wait(is_set, &run.quiescent, NEVER);
    run.quiescent = false;
}

static void task_main(void *argument) {
    struct task *self = argument;
    self->entry(self->argument);
    if (self == run.tasks)
        end_run(nullptr);
    task_wait(is_set, &never, NEVER);
}

int task_start(void (*entry)(void *), void *argument) {
    static char stacks[MAX_TASKS][STACK_SIZE];
    require(run.task_count < MAX_TASKS);
    struct task *task = &run.tasks[run.task_count];
    *task = (struct task){.entry = entry, .argument = argument};
    continuation_create(&task->continuation, stacks[run.task_count] + STACK_SIZE, nullptr,
                        task_main, task);
    return run.task_count++;
}

int task_self(void) { return run.current; }

nanos read_time(void) { return run.time += TIME_PER_READ; }

static int preemption_bound;

void explore_from_here(void) {
    run.exploring = true;
    run.preemptions_left = preemption_bound;
    run.switch_count = run.turn = 0;
}

static void print_failure(void) {
    constexpr int MAX_SHOWN = 60;
    for (int i = 0; i < MIN(run.switch_count, MAX_SHOWN); i++)
        printf("task %d gives way to task %d at %p\n", switches[i].from, switches[i].to,
               switches[i].code);
    printf("violation: %s\n", run.failure);
}

unsigned long explore(void (*reset)(void), void (*first_task)(void *), int max_preemptions) {
    unsigned long runs = 0;
    preemption_bound = max_preemptions;
    do {
        run = (struct run){.time = SECOND};
        reset();
        task_start(first_task, nullptr);
        machine_switch(&explorer, &run.tasks[0].continuation);
        runs++;
    } while (!run.failure && advance_to_untried_path());
    if (run.failure)
        print_failure();
    return run.failure ? 0 : runs;
}
