/*
 * parking.h: looks file types, options, flags and ioctls up in the allow-list, parking.def.
 *
 * A descriptor gets a pin reason in two ways. A call that sets something unlisted gives it one.
 * And a descriptor that is not private is queried for the settings that are known to matter: at its
 * first use, and again after a fork or after such a setting has changed through any duplicate.
 */
#pragma once

#include "runtime/io/descriptor.h"

/* A `protocol` of zero stands for the type's default. */
enum descriptor_kind parking_classify_socket(int domain, int type, int protocol);

/* These ask the kernel. The first returns KIND_UNKNOWN if `fd` is not open. */
enum descriptor_kind parking_query_kind(int fd);
enum pin_reason parking_query_settings(int fd, enum descriptor_kind kind);

enum pin_reason parking_check_kind(enum descriptor_kind kind);
/* After a successful setsockopt. `value_address` is the program's pointer. */
enum pin_reason parking_check_option(int level, int name, long value_address);
enum pin_reason parking_check_ioctl(unsigned request);
/* For a descriptor that an epoll set holds with these events. */
enum pin_reason parking_check_epoll_member(enum descriptor_kind kind, uint32_t events);
bool parking_allows_flags(enum direction direction, int flags);

bool is_timeout_option(int level, int name);

/* For reports. nullptr for PIN_NONE. */
const char *parking_describe_reason(enum pin_reason reason);
