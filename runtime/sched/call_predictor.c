#include "runtime/sched/call_predictor.h"

constexpr uint8_t SUSPECT_SLOWNESS = 2;
constexpr uint8_t CONFIRMED_SLOWNESS = 16;
constexpr int FILE_TABLE_BITS = 10;
constexpr long MAX_FILE_ARGUMENT = 1 << 20; /* a larger first argument is an address */

PER_ACTIVATION bool call_was_ever_slow[SYSCALL_COUNT];

/* A slowness is how many quick calls it takes until the call is predicted to be quick. */
static PER_ACTIVATION struct {
    uint8_t default_slowness[SYSCALL_COUNT];
    uint32_t files[1 << FILE_TABLE_BITS]; /* direct-mapped: a tag above 8 bits of slowness */
} predictor;

struct prediction {
    unsigned number;
    uint32_t *entry, tag; /* the entry is nullptr for a call that has no file */
    bool is_default;
    uint8_t slowness;
};

static struct prediction predict_call(long number, long first_argument) {
    struct prediction prediction = {.number = get_call_index(number), .is_default = true};
    if ((unsigned long)first_argument < MAX_FILE_ARGUMENT) {
        uint64_t hash = (first_argument * SYSCALL_COUNT + prediction.number) * 0x9e3779b97f4a7c15;
        prediction.entry = &predictor.files[hash >> (64 - FILE_TABLE_BITS)];
        prediction.tag = (uint32_t)(hash >> 30 | 1) << 8;
        uint32_t entry = load_relaxed(prediction.entry);
        prediction.is_default = (entry & ~UINT8_MAX) != prediction.tag;
        prediction.slowness = (uint8_t)entry;
    }
    if (prediction.is_default)
        prediction.slowness = load_relaxed(&predictor.default_slowness[prediction.number]);
    return prediction;
}

/* Writes only what changes, because all carriers share these lines. */
static void train_predictor(struct prediction prediction, uint8_t slowness, bool is_quick) {
    if (prediction.is_default && slowness != prediction.slowness)
        store_relaxed(&predictor.default_slowness[prediction.number], slowness);
    uint32_t entry = prediction.tag | (prediction.is_default && is_quick ? 0 : slowness);
    if (prediction.entry && load_relaxed(prediction.entry) != entry)
        store_relaxed(prediction.entry, entry);
}

NOINLINE bool predictor_look_up(long number, long first_argument) {
    return predict_call(number, first_argument).slowness;
}

void predictor_suspect(long number, long first_argument) {
    struct prediction prediction = predict_call(number, first_argument);
    train_predictor(prediction, MAX(prediction.slowness, SUSPECT_SLOWNESS), false);
    if (!load_relaxed(&call_was_ever_slow[prediction.number]))
        store_relaxed(&call_was_ever_slow[prediction.number], true);
}

void predictor_record(long number, long first_argument, bool was_slow) {
    struct prediction prediction = predict_call(number, first_argument);
    train_predictor(prediction, was_slow ? CONFIRMED_SLOWNESS : MAX(prediction.slowness - 1, 0),
                    !was_slow);
}
