/* An intrusive, circular, doubly linked list. */
#pragma once

#include "proto/base/base.h"

struct list {
	struct list *prev, *next;
};

static inline void list_init(struct list *head)
{
	head->prev = head->next = head;
}

static inline bool list_empty(const struct list *head)
{
	return head->next == head;
}

static inline void list_append(struct list *head, struct list *link)
{
	link->prev = head->prev;
	link->next = head;
	head->prev->next = link;
	head->prev = link;
}

static inline void list_remove(struct list *link)
{
	link->prev->next = link->next;
	link->next->prev = link->prev;
	list_init(link);
}

/* Moves every item of `from` to the end of `head`. */
static inline void list_splice(struct list *head, struct list *from)
{
	if (list_empty(from))
		return;
	from->next->prev = head->prev;
	from->prev->next = head;
	head->prev->next = from->next;
	head->prev = from->prev;
	list_init(from);
}

/* The item that holds `link`, or NULL if that is the head. */
static inline void *list_item(const struct list *head, struct list *link, size_t link_offset)
{
	return link == head ? NULL : (char *)link - link_offset;
}

#define LIST_NEXT(type, head, link, member)                                                        \
	((type *)list_item(head, (link)->next, offsetof(type, member)))
#define LIST_FIRST(type, head, member) LIST_NEXT(type, head, head, member)

/* Visits the items after `start`. The body may remove or free the current item, and no other. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and the names it declares
#define LIST_FOR_EACH_AFTER(type, item, head, start, member)                                       \
	for (type *item = LIST_NEXT(type, head, start, member), *item##_next = NULL;               \
	     item && (item##_next = LIST_NEXT(type, head, &item->member, member), true);           \
	     item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)

#define LIST_FOR_EACH(type, item, head, member) LIST_FOR_EACH_AFTER(type, item, head, head, member)
