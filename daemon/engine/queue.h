/* A queue in which users take turns, and so do the connections of each. No call's time grows with
 * the amount of work that waits, so a flood slows nobody else. */
#pragma once

#include "daemon/engine/user_quota.h"

struct queue {
	enum queue_kind kind;
	struct list users;
	struct list passed_over; /* shares, until queue_reopen */
};

void queue_init(struct queue *queue, enum queue_kind kind);
void turns_init(struct turn turns[QUEUE_COUNT]);

static inline bool queue_is_empty(const struct queue *queue)
{
	return list_empty(&queue->users);
}

/* Whether any other connection has work in it. */
bool queue_has_others(const struct queue *queue, const struct sender *sender);

/* The user whose turn it is, in a queue that is not empty. */
const struct user_quota *queue_next_user(const struct queue *queue);

/* The work must be in no list. */
void queue_add(struct queue *queue, struct work *work);

/* Takes out the work whose turn it is, and sends its user and connection to the back; or NULL. */
struct work *queue_take(struct queue *queue);

/* Undoes that. */
void queue_put_back(struct queue *queue, struct work *work);

/* Leaves out a user who has work in the queue, without costing them their place. */
void queue_pass_over(struct queue *queue, struct user_quota *user);
void queue_reopen(struct queue *queue);

/* Moves aborted work to `ret_list`, looking only at senders with an abort since `last_seen`. */
void queue_take_aborted(struct queue *queue, uint64_t last_seen, struct list *ret_list);
