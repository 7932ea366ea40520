// Scenarios in which the secondary closes a descriptor during the primary's call on it, and reuses
// the number for a new connection. A fallback may precede or follow the close.
//
// Linux resolves a descriptor once for each call, so each call uses either the old connection or
// the new one. dup2 and dup3 may therefore come at any time in a series of calls. After close or
// close_range any worker may take the number, so there is one call, and the secondary first waits
// for proof that it has begun: its first byte.
#include "support/close_methods.h"
#include "support/transfer_calls.h"
#include "workload.h"

enum { MAX_CALLS = 4 };

// Both roles derive the same plan from the scenario's variant.
struct plan {
    const struct transfer_call *call;
    enum close_method method;
    enum channel_type old_type, new_type;
    int call_count;
    size_t call_size;
    size_t close_offset; // how many bytes the secondary transfers before the close
    char name[80];
};

static enum channel_type choose_channel_type(uint64_t *random_state,
                                             const struct transfer_call *call) {
    int first = call->needs_socket ? CHANNEL_UNIX : CHANNEL_PIPE;
    return first + get_random(random_state, CHANNEL_TYPE_COUNT - first);
}

static struct plan make_plan(const struct scenario *scenario, const struct transfer_call *calls,
                             unsigned call_type_count) {
    uint64_t random_state = scenario->variant;
    struct plan plan = {.method = get_random(&random_state, CLOSE_METHOD_COUNT)};
    bool is_atomic = is_atomic_replacement(plan.method);
    do
        plan.call = &calls[get_random(&random_state, call_type_count)];
    while (!is_atomic && !plan.call->waits_for_all);
    plan.old_type = choose_channel_type(&random_state, plan.call);
    plan.new_type = choose_channel_type(&random_state, plan.call);
    plan.call_count = is_atomic ? 1 + get_random(&random_state, MAX_CALLS) : 1;
    plan.call_size =
        2 + get_random(&random_state, get_blocking_size(plan.old_type) / plan.call_count);
    size_t offset_count = get_random(&random_state, 2) ? plan.call_count * plan.call_size - 1 : 1;
    plan.close_offset = !is_atomic + get_random(&random_state, offset_count);
    snprintf(plan.name, sizeof plan.name, "%s, %s of %s for %s", plan.call->name,
             close_method_names[plan.method], channel_type_names[plan.old_type],
             channel_type_names[plan.new_type]);
    return plan;
}

// Closes channel[end]. For an atomic replacement `new_fds` is already open, and new_fds[end] moves
// to that number. Otherwise this opens `new_fds`, which takes the number unless another worker
// does.
static void replace_channel(struct role *role, const struct plan *plan, int end, int new_fds[2]) {
    struct scenario *scenario = role->scenario;
    fall_back_randomly(role);
    delay_randomly(role);
    close_by_method(plan->method, scenario->channel[end], new_fds[end]);
    if (is_atomic_replacement(plan->method))
        new_fds[end] = scenario->channel[end];
    else
        open_workload_channel(scenario->workload, plan->new_type, new_fds);
    fall_back_randomly(role);
}

static void send_during_close(struct role *role) {
    struct scenario *scenario = role->scenario;
    struct plan plan = make_plan(scenario, send_calls, ARRAY_SIZE(send_calls));
    struct stream stream = {get_stream_id(scenario)};
    CHECK_EQ(sem_wait(&scenario->secondary_ready), 0);
    for (int i = 0; i < plan.call_count; i++) {
        unsigned char *bytes = generate_bytes(&stream, plan.call_size);
        long count = plan.call->transfer(scenario->channel[1], bytes, plan.call_size);
        CHECK(count == (long)plan.call_size, "%s: sent %ld of %zu", plan.name, count,
              plan.call_size);
        free(bytes);
        delay_randomly(role);
    }
    sem_post(&scenario->primary_ready);
    record_outcome(role, "%s", plan.name);
}

// The old connection must carry whole calls, and the new one all the others.
static void close_during_send(struct role *role) {
    struct scenario *scenario = role->scenario;
    struct plan plan = make_plan(scenario, send_calls, ARRAY_SIZE(send_calls));
    struct stream stream = {get_stream_id(scenario)};
    size_t total_size = plan.call_count * plan.call_size;
    int new_fds[2] = {-1, -1};
    open_workload_channel(scenario->workload, plan.old_type, scenario->channel);
    if (is_atomic_replacement(plan.method))
        open_workload_channel(scenario->workload, plan.new_type, new_fds);
    sem_post(&scenario->secondary_ready);

    read_stream(scenario->channel[0], &stream, plan.close_offset, plan.name);
    replace_channel(role, &plan, 1, new_fds);
    read_stream(scenario->channel[0], &stream, SIZE_MAX, plan.name);
    CHECK(stream.offset % plan.call_size == 0,
          "%s: the old connection ends at %zu, in a call of %zu", plan.name, stream.offset,
          plan.call_size);
    read_stream(new_fds[0], &stream, total_size - stream.offset, plan.name);

    CHECK_EQ(sem_wait(&scenario->primary_ready), 0);
    CHECK_EQ(close(new_fds[1]), 0);
    read_stream(new_fds[0], &stream, SIZE_MAX, plan.name);
    CHECK(!close(new_fds[0]) && !close(scenario->channel[0]));
    record_outcome(role, "read %zu", stream.offset);
}

// Each call must continue one stream, and none may return to the old one after the new.
static void receive_both_streams(struct role *role, const struct plan *plan) {
    struct scenario *scenario = role->scenario;
    struct stream old_stream = {get_stream_id(scenario)}, new_stream = {old_stream.id + 1};
    bool has_old_ended = false;
    while (new_stream.offset < plan->call_size) {
        if (!get_random(&role->random_state, 3))
            CHECK_EQ(poll(&(struct pollfd){scenario->channel[0], POLLIN, 0}, 1, -1), 1);
        size_t size = 1 + get_random(&role->random_state, plan->call_size - new_stream.offset);
        long count = plan->call->transfer(scenario->channel[0], scenario->buffer, size);
        CHECK(count >= 0, "%s", plan->name);
        bool is_new = count && is_byte_of_stream(scenario->buffer[0], new_stream.id);
        CHECK(is_new || !has_old_ended, "%s: %ld bytes after the old stream's end", plan->name,
              count);
        CHECK(!is_new || !plan->call->waits_for_all || count == (long)size, "%s", plan->name);
        verify_bytes(is_new ? &new_stream : &old_stream, scenario->buffer, count, plan->name);
        has_old_ended = is_new || !count;
    }
}

static void receive_during_close(struct role *role) {
    struct scenario *scenario = role->scenario;
    struct plan plan = make_plan(scenario, receive_calls, ARRAY_SIZE(receive_calls));
    CHECK_EQ(sem_wait(&scenario->secondary_ready), 0);
    if (is_atomic_replacement(plan.method)) {
        receive_both_streams(role, &plan);
    } else {
        long count = plan.call->transfer(scenario->channel[0], scenario->buffer, plan.call_size);
        CHECK(count == (long)plan.call_size, "%s: got %ld of %zu", plan.name, count,
              plan.call_size);
        verify_bytes(&(struct stream){get_stream_id(scenario)}, scenario->buffer, count, plan.name);
    }
    sem_post(&scenario->primary_ready);
    record_outcome(role, "%s", plan.name);
}

static void replace_between_streams(struct role *role, const struct plan *plan, int new_fds[2]) {
    struct scenario *scenario = role->scenario;
    struct stream new_stream = {get_stream_id(scenario) + 1};
    // A poll that the old connection wakes reports on the new one, so that must be readable by
    // then.
    open_workload_channel(scenario->workload, plan->new_type, new_fds);
    write_stream(new_fds[1], &new_stream, 1);
    CHECK_EQ(poll(&(struct pollfd){new_fds[0], POLLIN, 0}, 1, -1), 1);
    replace_channel(role, plan, 0, new_fds);
    CHECK_EQ(close(scenario->channel[1]), 0);
    write_stream(new_fds[1], &new_stream, plan->call_size - 1);
}

static void close_inside_stream(struct role *role, const struct plan *plan, int new_fds[2]) {
    struct scenario *scenario = role->scenario;
    struct stream old_stream = {get_stream_id(scenario), plan->close_offset};
    while (!is_byte_of_stream(LOAD(scenario->buffer[0]), old_stream.id))
        sched_yield();
    replace_channel(role, plan, 0, new_fds);
    write_stream(scenario->channel[1], &old_stream, plan->call_size - plan->close_offset);
    CHECK_EQ(close(scenario->channel[1]), 0);
}

static void close_during_receive(struct role *role) {
    struct scenario *scenario = role->scenario;
    struct plan plan = make_plan(scenario, receive_calls, ARRAY_SIZE(receive_calls));
    struct stream old_stream = {get_stream_id(scenario)};
    int new_fds[2] = {-1, -1};
    CHECK((scenario->buffer = malloc(plan.call_size)));
    scenario->buffer[0] = ~get_stream_byte(old_stream.id, 0);
    open_workload_channel(scenario->workload, plan.old_type, scenario->channel);
    sem_post(&scenario->secondary_ready);

    if (plan.close_offset)
        write_stream(scenario->channel[1], &old_stream, plan.close_offset);
    if (is_atomic_replacement(plan.method))
        replace_between_streams(role, &plan, new_fds);
    else
        close_inside_stream(role, &plan, new_fds);

    CHECK_EQ(sem_wait(&scenario->primary_ready), 0);
    CHECK_EQ(close(new_fds[1]), 0);
    record_outcome(role, "then read returned %zd", read(new_fds[0], scenario->buffer, 1));
    CHECK_EQ(close(new_fds[0]), 0);
    free(scenario->buffer);
}

const struct scenario_type closed_send_scenario = {"closed send", send_during_close,
                                                   close_during_send};
const struct scenario_type closed_receive_scenario = {"closed receive", receive_during_close,
                                                      close_during_receive};
