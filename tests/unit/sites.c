#include "preload/patch/decoder.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#define SYSCALL "\x0f\x05"
#define CALL "\xe8\0\0\0\0"
#define RET "\xc3"
#define MOV_39_EAX "\xb8\x27\0\0\0"
#define XOR_EAX_EAX "\x31\xc0"
#define NOP_5 "\x0f\x1f\x44\0\0"
#define TIMES_4(code) code code code code
#define CLD_128 TIMES_4(TIMES_4(TIMES_4("\xfc\xfc")))

static void open_decoder(void) { cr_assert(decoder_open()); }
TestSuite(sites, .init = open_decoder);

/* Each site as the offsets "first-syscall", with "@trampoline" if it has one. */
static const char *describe_plan(const char *bytes, size_t length, size_t room) {
    static char text[100];
    uint8_t code[length]; /* with nothing after it, so that ASan sees a read past the end */
    memcpy(code, bytes, length);
    struct site sites[4];
    size_t count = sites_plan(code, code + length, decoder_measure, sites, room);
    cr_assert_null(find_plan_error(sites, count, code, code + length));
    char *end = text;
    *end = 0;
    for (struct site *site = sites; site < sites + count; site++) {
        end += sprintf(end, &" %td-%td"[site == sites], site->first - code, site->syscall - code);
        if (site->trampoline)
            end += sprintf(end, "@%td", site->trampoline - code);
    }
    return text;
}

#define PLANS(code, expected) cr_assert_str_eq(describe_plan(code, sizeof(code) - 1, 4), expected)

Test(sites, a_long_instruction_holds_the_jump) {
    PLANS(MOV_39_EAX SYSCALL RET, "0-5");
    PLANS(MOV_39_EAX SYSCALL MOV_39_EAX SYSCALL RET NOP_5, "0-5 7-12");
}

Test(sites, a_short_one_jumps_to_padding_on_either_side) {
    PLANS(XOR_EAX_EAX SYSCALL RET NOP_5, "0-2@5");
    PLANS(RET NOP_5 XOR_EAX_EAX SYSCALL, "6-8@1");
    PLANS(XOR_EAX_EAX SYSCALL RET "\x66\x90\x0f\x1f\x00", "0-2@5");
    /* A one-byte nop may be a branch's target. */
    PLANS(XOR_EAX_EAX SYSCALL RET "\x90\x66\x90\x66\x90", "");
}

Test(sites, padding_must_be_unreachable_near_and_long_enough) {
    PLANS(XOR_EAX_EAX SYSCALL NOP_5 RET, "");
    PLANS(XOR_EAX_EAX SYSCALL CLD_128 RET NOP_5, "");
    PLANS(RET NOP_5 CLD_128 XOR_EAX_EAX SYSCALL, "");
    PLANS(XOR_EAX_EAX SYSCALL RET "\x0f\x1f\x40\0", "");
}

Test(sites, an_island_serves_one_site) {
    PLANS(XOR_EAX_EAX SYSCALL XOR_EAX_EAX SYSCALL RET NOP_5, "0-2@9");
    PLANS(XOR_EAX_EAX SYSCALL XOR_EAX_EAX SYSCALL RET NOP_5 NOP_5, "0-2@9 4-6@14");
}

Test(sites, without_padding_an_earlier_instruction_does) {
    PLANS(MOV_39_EAX XOR_EAX_EAX SYSCALL RET, "0-7");
    PLANS(MOV_39_EAX XOR_EAX_EAX SYSCALL RET NOP_5, "5-7@10");
}

Test(sites, what_depends_on_its_place_is_not_moved) {
    PLANS(SYSCALL RET NOP_5, "");
    PLANS(CALL SYSCALL, "");
    PLANS(MOV_39_EAX "\x74\0" SYSCALL RET NOP_5, ""); /* je */
    PLANS("\x48\x81\xec\0\1\0\0" SYSCALL, "");        /* sub $256, %rsp */
    PLANS("\xbd\1\0\0\0" SYSCALL, "");                /* mov $1, %ebp */
    PLANS("\x41\xbd\1\0\0\0" SYSCALL, "0-6");         /* mov $1, %r13d */
    PLANS("\x48\x8b\x6c\x24\x08" SYSCALL, "");        /* mov 8(%rsp), %rbp */
    PLANS("\x48\x8b\x7c\x24\x08" SYSCALL, "0-5");     /* mov 8(%rsp), %rdi */
}

Test(sites, a_copy_names_the_same_addresses) {
    /* lea 0x1000(%rip), %rdi; movl $1, 0x2000(%rip) */
    uint8_t code[200] =
        "\x48\x8d\x3d\0\x10\0\0" XOR_EAX_EAX SYSCALL "\xc7\x05\0\x20\0\0\1\0\0\0" SYSCALL;
    struct site sites[2];
    cr_assert_eq(sites_plan(code, code + 23, decoder_measure, sites, 2), 2);
    cr_assert_eq(site_copy_instructions(&sites[0], sites[0].first + 0x80), 9);
    cr_assert_eq(site_copy_instructions(&sites[1], sites[1].first + 0x80), 10);
    cr_assert_arr_eq(sites[0].first + 0x80, "\x48\x8d\x3d\x80\x0f\0\0" XOR_EAX_EAX, 9);
    cr_assert_arr_eq(sites[1].first + 0x80, "\xc7\x05\x80\x1f\0\0\1\0\0\0", 10);
}

Test(sites, padding_after_a_call_is_unreachable_only_at_the_end) {
    PLANS(XOR_EAX_EAX SYSCALL CALL NOP_5, "0-2@9");
    PLANS(XOR_EAX_EAX SYSCALL CALL NOP_5 RET, "");
    PLANS(XOR_EAX_EAX SYSCALL CALL "\x66", "");
}

Test(sites, the_two_bytes_inside_another_instruction_are_no_site) {
    PLANS(MOV_39_EAX "\xb8" SYSCALL "\0\0" RET, "");
}

Test(sites, the_signal_restorer_stays) { PLANS("\x48\xc7\xc0\x0f\0\0\0" SYSCALL, ""); }

Test(sites, avx_a_breakpoint_or_nonsense_rules_out_the_function) {
    PLANS("\xc5\xf8\x77" MOV_39_EAX SYSCALL, "");
    PLANS("\xcc" MOV_39_EAX SYSCALL, "");
    PLANS("\x06" MOV_39_EAX SYSCALL, "");
}

Test(sites, no_more_are_planned_than_there_is_room_for) {
    cr_assert_str_eq(describe_plan(MOV_39_EAX SYSCALL MOV_39_EAX SYSCALL, 14, 1), "0-5");
}

Test(sites, a_candidate_is_found_at_any_offset_and_never_past_the_end) {
    constexpr int SIZE = 50;
    for (int at = 0; at < SIZE - 1; at++) {
        uint8_t code[SIZE];
        memset(code, 0x0f, SIZE);
        code[at + 1] = 0x05;
        cr_assert_eq(sites_find_candidate(code, code + SIZE), code + at);
        cr_assert_null(sites_find_candidate(code, code + at + 1));
    }
}
