/* A circular doubly linked list, embedded in its items. The head is a `struct list` too, and needs
 * list_init. An item's link is zeroed while it is in no list. */
#pragma once

#include <stdbool.h>

#include "engine/base/check.h"

struct list {
    struct list *next;
    struct list *previous;
};

/* The body may remove and free the current item, but no other. */
#define list_for_each(link, head)                                                            \
    for (struct list * (link) = (head)->next, *link##_next = (link)->next; (link) != (head); \
         (link) = link##_next, link##_next = (link)->next)

static inline void list_init(struct list *head)
{
    head->next = head;
    head->previous = head;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

static inline bool list_is_linked(const struct list *link)
{
    return link->next != NULL;
}

/* Puts `link` before `place`. With the head as `place`, that is the end of the list. */
static inline void list_append(struct list *place, struct list *link)
{
    link->next = place;
    link->previous = place->previous;
    place->previous->next = link;
    place->previous = link;
}

/* Does nothing to a link that is in no list. */
static inline void list_remove(struct list *link)
{
    if (!list_is_linked(link))
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    *link = (struct list){0};
}

/* Removes and returns the first link, or NULL. */
static inline struct list *list_pop(struct list *head)
{
    struct list *first = head->next;
    if (first == head)
        return NULL;
    head->next = first->next;
    first->next->previous = head;
    *first = (struct list){0};
    return first;
}
