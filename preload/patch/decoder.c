#include "preload/patch/decoder.h"

#include "runtime/base/common.h"

#include <Zydis/Decoder.h>
#include <dlfcn.h>
#include <string.h>

/*
 * Each minor release of Zydis has its own soname, and its structures grow. We use only what they
 * agree on: three functions, and the length near the head of an instruction.
 */
static const char *const sonames[] = {"libZydis.so.4.0", "libZydis.so.4.1"};
#define WITH_ROOM(type)              \
    union {                          \
        type known;                  \
        char room[2 * sizeof(type)]; \
    }

static void *library;
static typeof(ZydisDecoderDecodeInstruction) *decode;
static WITH_ROOM(ZydisDecoder) decoder;

#define FIND(name) ((typeof(name) *)dlsym(library, #name))

bool decoder_open(void) {
    for (size_t i = 0; !library && i < ARRAY_LENGTH(sonames); i++)
        library = dlopen(sonames[i], RTLD_NOW | RTLD_LOCAL);
    dlerror(); /* the program must not find our errors there */
    if (!library)
        return false;
    decode = FIND(ZydisDecoderDecodeInstruction);
    FIND(ZydisDecoderInit)(&decoder.known, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    FIND(ZydisDecoderEnableMode)(&decoder.known, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return true;
}

size_t decoder_measure(const uint8_t *code, size_t available) {
    /* Zydis is most of the cost of activation, and compiled code repeats itself. */
    constexpr int SLOT_BITS = 10;
    static struct {
        uint8_t length, bytes[7];
    } seen[1 << SLOT_BITS];
    uint32_t head = 0;
    if (available >= sizeof head)
        __builtin_memcpy(&head, code, sizeof head);
    typeof(*seen) *like = &seen[(head << 8) * 0x9e3779b1U >> (32 - SLOT_BITS)];
    if (like->length && like->length <= available && !memcmp(like->bytes, code, like->length))
        return like->length;

    WITH_ROOM(ZydisDecodedInstruction) instruction;
    if (!ZYAN_SUCCESS(decode(&decoder.known, nullptr, code, available, &instruction.known)))
        return 0;
    size_t length = instruction.known.length;
    if (length <= sizeof like->bytes) {
        like->length = length;
        memmove(like->bytes, code, length);
    }
    return length;
}
