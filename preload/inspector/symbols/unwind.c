#include "preload/inspector/symbols/unwind.h"

#include "preload/inspector/base/strings.h"
#include "preload/inspector/symbols/modules.h"

#include <dwarf.h>
#include <libunwind.h>

/* libunwind exports this for remote unwinding, as in perf, but declares it in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                               unw_proc_info_t *info, int need_unwind_info, void *sample);

/* .eh_frame_hdr, as linkers write it. A sorted table of pairs of offsets follows. */
struct eh_frame_header {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t eh_frame_pointer;
    uint32_t count;
};

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *sample) {
    Dwfl_Module *module = module_find(ip);
    uint64_t address = module ? module_get_segment_address(module, PT_GNU_EH_FRAME) : 0;
    const struct eh_frame_header *header = module_get_bytes(address, sizeof *header);
    if (!header || header->count_encoding != DW_EH_PE_udata4 ||
        header->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {.format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = address,
                                      .table_data = address + sizeof *header,
                                      .table_len = header->count /* in words */}};
    dwfl_module_info(module, nullptr, &table.start_ip, &table.end_ip, nullptr, nullptr, nullptr,
                     nullptr);
    return search_unwind_table(space, ip, &table, info, need_unwind_info, sample);
}

static int get_sample_offset(const struct stack_sample *sample, uint64_t address) {
    uint64_t offset = address - sample->base;
    return offset < sample->size && sample->size - offset >= sizeof(uint64_t) ? (int)offset : -1;
}

/* The callbacks below have the signatures of unw_accessors_t. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                       void *argument) {
    const struct stack_sample *sample = argument;
    int offset = get_sample_offset(sample, address);
    const void *bytes =
        offset < 0 ? module_get_bytes(address, sizeof *value) : sample->bytes + offset;
    if (!bytes || write)
        return -UNW_EINVAL;
    memcpy(value, bytes, sizeof *value);
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                         void *argument) {
    const struct stack_sample *sample = argument;
    if (write || number < 0 || number >= DWARF_REGISTERS)
        return -UNW_EBADREG;
    /* The address after a call may be in the next function, or have other unwinding rules. */
    *value = sample->registers[number] - (number == DWARF_RIP && sample->after_call);
    return 0;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *sample) {}

static int find_generated_code(unw_addr_space_t space, unw_word_t *list, void *sample) {
    return -UNW_ENOINFO;
}

static unw_addr_space_t get_address_space(void) {
    static unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                        .put_unwind_info = release_procedure,
                                        .get_dyn_info_list_addr = find_generated_code,
                                        .access_mem = read_memory,
                                        .access_reg = read_register};
    static unw_addr_space_t space;
    if (!space) {
        space = unw_create_addr_space(&accessors, 0);
        if (!space)
            exit_with_error("libunwind cannot create an address space");
        unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    }
    return space;
}

void unwind_stack(const struct stack_sample *sample, struct backtrace *backtrace) {
    unw_cursor_t cursor;
    backtrace->depth = 0;
    if (unw_init_remote(&cursor, get_address_space(), (void *)sample))
        return;
    do {
        unw_word_t ip = 0;
        unw_save_loc_t source = {};
        if (unw_get_reg(&cursor, UNW_REG_IP, &ip) || !ip)
            return;
        unw_get_save_loc(&cursor, UNW_REG_IP, &source);
        bool is_exact = !backtrace->depth || unw_is_signal_frame(&cursor) > 0;
        backtrace->frames[backtrace->depth++] = (struct backtrace_frame){
            ip - !is_exact, ip,
            source.type == UNW_SLT_MEMORY ? get_sample_offset(sample, source.u.addr) : -1};
    } while (backtrace->depth < MAX_BACKTRACE_DEPTH && unw_step(&cursor) > 0);
}
