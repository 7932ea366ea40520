/* list.h: an intrusive doubly linked list. All zeroes is an empty one. */
#pragma once

#include "runtime/base/common.h"

struct link {
    struct link *next, *previous;
};

struct list {
    struct link *first, *last;
};

static inline void list_append(struct list *list, struct link *link) {
    *link = (struct link){nullptr, list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

static inline void list_remove(struct list *list, struct link *link) {
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}

#define LIST_ITEM(pointer, type) ((pointer) ? CONTAINER_OF(pointer, type, link) : nullptr)

/* Items keep their link in a member called `link`. The body may remove the present one. */
#define list_for_each(type, item, list)                            \
    for (type *item = LIST_ITEM((list)->first, type), *following_; \
         item && (following_ = LIST_ITEM(item->link.next, type), 1); item = following_)
