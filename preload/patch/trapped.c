#include "preload/patch/trapped.h"

#include "preload/patch/decoder.h"
#include "preload/patch/stubs.h"
#include "preload/patch/unwind_index.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/signal/action.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>

constexpr int SEEN_CAPACITY = 1024;
constexpr int MAX_SITES_PER_FUNCTION = 16;

static typeof(_dl_find_object) *find_object;
static uintptr_t vdso_start;

/* Trap addresses and functions that have had their one attempt. Only the lock's holder adds. */
static uintptr_t seen_addresses[SEEN_CAPACITY];

/* Where the address is or would go. nullptr if its part of the table is full. */
static uintptr_t *find_seen_entry(uintptr_t address) {
    constexpr int MAX_PROBES = 8;
    for (int probe = 0; probe < MAX_PROBES; probe++) {
        uintptr_t *entry = &seen_addresses[(address * 0x9e3779b1 / PAGE + probe) % SEEN_CAPACITY];
        uintptr_t seen = load_relaxed(entry);
        if (!seen || seen == address)
            return entry;
    }
    return nullptr;
}

static bool is_unseen(uintptr_t address) {
    const uintptr_t *entry = find_seen_entry(address);
    return entry && !load_relaxed(entry);
}

static bool mark_seen(uintptr_t address) {
    uintptr_t *entry = find_seen_entry(address);
    return entry && compare_exchange(entry, 0, address);
}

/* With the padding that follows it. Empty if the address is in no function that has a description.
 */
static struct range find_function(const struct unwind_index *index, uintptr_t address) {
    constexpr uintptr_t MAX_PADDING = 64;
    uintptr_t base = (uintptr_t)index;
    uint32_t end = index->count;
    for (uint32_t low = 0; low < end;) {
        uint32_t middle = (low + end) / 2;
        if (base + index->functions[middle].start > address)
            end = middle;
        else
            low = middle + 1;
    }
    if (!end)
        return (struct range){};
    const struct frame_description {
        int32_t length, common_entry, start, size;
    } *description = (const void *)(base + index->functions[end - 1].description);
    uintptr_t start = base + index->functions[end - 1].start;
    struct range function = {start, start + description->size};
    if ((uintptr_t)&description->start + description->start != start ||
        !range_contains(function, address))
        return (struct range){};
    uintptr_t next = end < index->count ? base + index->functions[end].start : function.end;
    return next - function.end < MAX_PADDING ? (struct range){start, next} : function;
}

static bool can_redirect(const struct site *site, const uint8_t *function_end) {
    int length = site->trampoline ? SHORT_JUMP : LONG_JUMP;
    return (uintptr_t)site->first % CACHE_LINE + length <= CACHE_LINE &&
           site_has_dead_flags(site, function_end, decoder_measure);
}

/* A writable page from which stubs can reach `object`, or nullptr. */
static uint8_t *allocate_stub_page(struct range object) {
    /* Libraries are near ours and have no room around them. An executable is the other way round.
     */
    alignas(PAGE) static uint8_t nearby_pages[MAX_STUB_PAGES][PAGE];
    unsigned index = platform.stub_page_count;
    if (index == MAX_STUB_PAGES)
        return nullptr;
    if (is_within_reach(object, platform.own_image))
        return nearby_pages[index];
    uintptr_t page = kernel(mmap, object.start - (index + 1UL) * PAGE, PAGE, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is_error((long)page))
        return nullptr;
    if (is_within_reach(object, (struct range){page, page + PAGE}))
        return (uint8_t *)page;
    kernel(munmap, page, PAGE);
    return nullptr;
}

/* The stubs follow one more, which jumps to the entry from any distance. False if none can run. */
static bool write_stub_page(uint8_t *page, const struct site *sites, size_t count) {
    static const uint8_t jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    const void *entry = syscall_entry_from_inline_site;
    memcpy(mempcpy(page, jump_through_next_word, sizeof jump_through_next_word), &entry,
           sizeof entry);
    for (size_t i = 0; i < count; i++)
        write_stub(page + (i + 1) * STUB_SIZE, &sites[i], page);
    platform.stub_pages[platform.stub_page_count] = (uintptr_t)page;
    store_release(&platform.stub_page_count, platform.stub_page_count + 1);
    return set_protection((struct range){(uintptr_t)page, (uintptr_t)page + PAGE}, PROT_EXEC);
}

/* Then the program changes this code itself, and its protection must stay as it is. */
static bool is_writable(struct range code) {
    for (uintptr_t page = round_down(code.start, PAGE); page < code.end; page += PAGE)
        if (!kernel(madvise, page, PAGE, MADV_POPULATE_WRITE))
            return true;
    return false;
}

static void patch_function(struct range object, struct range function, const uint8_t *trapped) {
    struct site sites[MAX_SITES_PER_FUNCTION];
    uint8_t *end = (uint8_t *)function.end;
    size_t planned =
        sites_plan((uint8_t *)function.start, end, decoder_measure, sites, ARRAY_LENGTH(sites));
    bool has_live_padding =
        function_may_jump_to_padding((uint8_t *)function.start, end, decoder_measure);
    size_t count = 0;
    bool has_trapped_site = false; /* which shows that the decoding has kept in step */
    for (size_t i = 0; i < planned; i++) {
        has_trapped_site |= sites[i].syscall == trapped;
        if (can_redirect(&sites[i], end) && !(sites[i].trampoline && has_live_padding))
            sites[count++] = sites[i];
    }
    uint8_t *page =
        has_trapped_site && count && !is_writable(function) ? allocate_stub_page(object) : nullptr;
    if (!page || !write_stub_page(page, sites, count) ||
        !set_protection(function, PROT_WRITE | PROT_EXEC))
        return;
    for (size_t i = 0; i < count; i++)
        redirect_site(&sites[i], page + (i + 1) * STUB_SIZE);
    set_protection(function, PROT_EXEC);
}

/* Runs in our signal handler, which has interrupted the program. */
static void patch_trapped_site(uintptr_t address) {
    struct dl_find_object found;
    if (range_contains(platform.libc_text, address) ||
        range_contains(platform.own_image, address) || !is_unseen(address))
        return;
    signal_actions_freeze(); /* one at a time, and no child is forked with a writable page */
    if (mark_seen(address) && !find_object((void *)address, &found) &&
        (uintptr_t)found.dlfo_map_start != vdso_start &&
        has_standard_encoding(found.dlfo_eh_frame)) {
        struct range object = {(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end};
        struct range function = find_function(found.dlfo_eh_frame, address);
        if (function.start && mark_seen(function.start))
            patch_function(object, function, (const uint8_t *)address);
    }
    signal_actions_thaw();
}

void patch_sites_as_they_trap(void) {
    vdso_start = getauxval(AT_SYSINFO_EHDR);
    find_object = dlvsym(RTLD_DEFAULT, "_dl_find_object", "GLIBC_2.35");
    dlerror();
    bool can_test_protection = !kernel(madvise, 0, 0, MADV_POPULATE_WRITE); /* Linux 5.14 */
    platform.on_trap = find_object && can_test_protection ? patch_trapped_site : nullptr;
}
