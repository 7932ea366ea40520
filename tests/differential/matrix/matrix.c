// usage: matrix SHARD_INDEX SHARD_COUNT [REFERENCE]
//
// Generates the cases, and runs one shard of them in batches, each in a new process. REFERENCE is
// the output of a run without vtshim, which tells for how long to wait for each call.
#include "matrix.h"

enum { MAX_CASES = 1 << 16, BATCH_SIZE = 800 };

// Those that must park, and those that need not.
static struct case_list {
    struct test_case cases[MAX_CASES];
    int count;
} lists[2];

static bool is_possible_state(const struct test_case *test) {
    int traits = test->file->traits;
    bool is_writing = test->call->direction == WRITING;
    bool has_parts =
        traits & HAS_PEER &&
        !(is_writing && (test->call->is_poll || (traits & IS_SOCKET && !(traits & IS_STREAM))));
    if (test->supply == EVERYTHING)
        return test->event == TRANSFER;
    if (test->supply != NOTHING && (!has_parts || (test->supply == PART_DURING_CALL && is_writing)))
        return false;
    switch (test->event) {
    case PEER_CLOSE:
        return traits & HAS_PEER;
    case PEER_SHUTDOWN:
        return traits & IS_SOCKET && traits & HAS_PEER;
    case RESET:
        return traits & IS_SOCKET && traits & HAS_PEER && !is_writing;
    case OWN_SHUTDOWN:
        return traits & IS_SOCKET;
    case TIMEOUT:
        return traits & IS_SOCKET && !test->call->is_poll && test->supply != PART_DURING_CALL;
    case REPLACEMENT:
        return !(is_writing && test->call->is_poll); // it would wait on for the new file
    default:
        return true;
    }
}

static bool is_possible_call(const struct test_case *test) {
    const struct call_type *call = test->call;
    const struct modifier *modifier = test->modifier;
    int traits = test->file->traits;
    if (traits & IS_SCARCE && (test->origin == CHANGED_THROUGH_DUPLICATE || modifier->type))
        return false;
    return !(call->required_traits & ~traits) && (call->is_poll || !(traits & IS_POLL_ONLY)) &&
           (modifier->type != CALL_FLAG ||
            (call->takes_flags && (int)call->direction == modifier->level));
}

// In each state: every call, or else one for each direction, taken in turn.
static void add_cases(struct test_case test, bool uses_every_call) {
    static unsigned turn;
    for (int state = 0; state < 2 * SUPPLY_COUNT * EVENT_COUNT; state++) {
        struct test_case candidates[16];
        int count = 0;
        test.supply = state / 2 % SUPPLY_COUNT, test.event = state / 2 / SUPPLY_COUNT;
        for (test.call = call_types; test.call < call_types + call_type_count; test.call++)
            if ((int)test.call->direction == state % 2 && is_possible_call(&test) &&
                is_possible_state(&test))
                candidates[count++] = test;
        turn += count > 0;
        for (int i = 0; i < count; i++) {
            struct case_list *list = &lists[case_may_pin(&candidates[i])];
            CHECK(list->count < MAX_CASES);
            if (uses_every_call || i == turn % count)
                list->cases[list->count++] = candidates[i];
        }
    }
}

// Returns whether any file type accepts it.
static bool add_modifier(const struct modifier *modifier) {
    bool is_accepted = false;
    for (const struct file_type *file = file_types; file < file_types + file_type_count; file++) {
        struct test_case test = {file,       modifier,        call_types,        .fd = -1,
                                 .peer = -1, .duplicate = -1, .return_phase = -1};
        struct test_case trial = test;
        bool is_secondary = file->traits & (MAY_PIN | IS_SCARCE);
        if (modifier->type && is_secondary)
            continue;
        bool is_open = file->open(&trial);
        close_case_files(&trial);
        is_accepted |= is_open;
        bool is_thorough = !modifier->type || modifier->may_pin;
        for (; is_open && test.origin < (is_thorough ? ORIGIN_COUNT : 1); test.origin++)
            add_cases(test, !modifier->type || modifier->type == CALL_FLAG);
    }
    return is_accepted;
}

// These need a capability or a feature that the kernel may lack. Any other has a wrong sample.
static bool may_be_unavailable(const struct modifier *modifier) {
    return modifier->type == SOCKET_OPTION &&
           (modifier->level == IPPROTO_IPV6 || strstr(modifier->name, "FORCE") ||
            strstr("SO_MARK SO_PASSSEC TCP_FASTOPEN_CONNECT", modifier->name));
}

static void read_expected_phases(FILE *reference, char *phases, int count) {
    char line[512];
    for (int i = 0; i < count; i++) {
        CHECK(fgets(line, sizeof line, reference));
        phases[i] = line[0];
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 3 || argc == 4, "usage: matrix SHARD_INDEX SHARD_COUNT [REFERENCE]");
    long shard_index = parse_number(argv[1]), shard_count = parse_number(argv[2]), batch_count = 0;
    FILE *reference = argc == 4 ? fopen(argv[3], "re") : nullptr;
    char phases[BATCH_SIZE];
    CHECK(argc == 3 || reference);
    set_soft_limit(RLIMIT_NOFILE, 5 * BATCH_SIZE);
    for (int i = 0; i < modifier_count; i++)
        CHECK(add_modifier(&modifiers[i]) || may_be_unavailable(&modifiers[i]),
              "no file type accepts %s", modifiers[i].name);
    for (struct case_list *list = lists; list < lists + ARRAY_SIZE(lists); list++)
        for (int first = 0; first < list->count; first += BATCH_SIZE) {
            int count = list->count - first < BATCH_SIZE ? list->count - first : BATCH_SIZE;
            if (batch_count++ % shard_count != shard_index)
                continue;
            if (reference)
                read_expected_phases(reference, phases, count);
            pid_t child = fork_checked();
            if (!child) {
                run_batch(list->cases + first, count, reference ? phases : nullptr);
                _exit(fflush(stdout));
            }
            CHECK_EQ(reap_child(child), 0);
        }
    return reference ? fclose(reference) : 0;
}
